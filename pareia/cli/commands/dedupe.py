"""`pareia dedupe A --out DIR`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pareia.cli.linking import add_preview_option, add_run_options, link_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the file that may hold a person more than once")
    parser.set_defaults(one_to_one=False)
    add_run_options(parser)
    add_preview_option(parser)


def run(arguments: Namespace) -> None:
    link_files(arguments, arguments.a, None)
