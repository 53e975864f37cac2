"""`pareia key --out FILE`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from linkage.pipeline.encode.files import make_key


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="a new file for the key")


def run(arguments: Namespace) -> None:
    with os.fdopen(os.open(arguments.out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(make_key() + "\n")
    print(f"Wrote {arguments.out}. Share it with the other data holder, never with the linkage unit.")
