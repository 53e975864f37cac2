"""`pareia export DIR A B --out FILE`."""

import hashlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from linkage.pipeline.errors import InputError
from linkage.pipeline.spec import SIDES, Side

if TYPE_CHECKING:
    from linkage.pipeline.export.mart import Source
    from linkage.pipeline.store import StoredRun


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the folder that `pareia link` or `pareia dedupe` wrote")
    add("files", type=Path, metavar="FILE", nargs="*", help="the linked files to take columns from")
    add("--out", type=Path, metavar="FILE", required=True, help="a new .csv, .parquet or .xlsx file")
    add("--rows", choices=["linked", "all-a", "all-b", "unlinked-a", "unlinked-b"], default="linked")
    add("--columns", nargs="+", metavar="a_COLUMN", help="only these, each after a_ or b_")
    add("--identifying", action="store_true", help="allow names, ids and other identifying columns")


def run(arguments: Namespace) -> None:
    from linkage.pipeline.decide import decide
    from linkage.pipeline.export.mart import Contents, write_mart
    from linkage.pipeline.model.retrain import retrain
    from linkage.pipeline.outputs import applied_labels
    from linkage.pipeline.store import open_run

    if arguments.out.exists():
        raise InputError("%(file)s exists already. Choose another name.", file=arguments.out.name)
    stored = open_run(arguments.folder)
    sources = _sources(stored, arguments)
    labels = applied_labels(stored)
    decisions = decide(stored, stored.cutoffs, labels, retrain(stored, labels))
    rows = write_mart(arguments.out, stored, decisions, Contents(arguments.rows), sources, labels)
    print(f"Wrote {rows:,} rows to {arguments.out}.")


def _sources(stored: "StoredRun", arguments: Namespace) -> "dict[Side, Source]":
    from linkage.pipeline.export.columns import identifying_columns
    from linkage.pipeline.export.mart import Source
    from linkage.pipeline.read import open_table

    sources: dict[Side, Source] = {}
    asked, known = arguments.columns, set()
    for side, path in _sides(stored, arguments.files).items():
        table = open_table(path)
        known |= {f"{side}_{column}" for column in table.columns}
        columns = [column for column in table.columns if not asked or f"{side}_{column}" in asked]
        personal = [] if arguments.identifying else identifying_columns(table, stored.spec, side)
        if left_out := ", ".join(column for column in columns if column in personal):
            if asked:
                raise InputError(
                    "These could identify people, so need --identifying: %(names)s.", names=left_out
                )
            print(f"Left out of {table.name} as identifying: {left_out}", file=sys.stderr)
        sources[side] = Source(table, [column for column in columns if column not in personal])
    if unknown := [name for name in asked or () if name not in known]:
        raise InputError(
            "No file given has the column %(name)s. Put a_ or b_ before its name.", name=unknown[0]
        )
    return sources


def _sides(stored: "StoredRun", files: list[Path]) -> dict[Side, Path]:
    """Each file is known by its digest: one that was sorted or edited since would join strangers."""
    from linkage.pipeline.export.mart import CHANGED

    if files and stored.encoded:
        raise InputError("Encoded files have no columns to export. Name no file.")
    digests = [linked["sha256"] for linked in stored.summary["inputs"]][: 1 if stored.spec.dedupe else 2]
    sides: dict[Side, Path] = {}
    for path in files:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest not in digests:
            raise InputError(CHANGED, file=path.name)
        sides |= {side: path for side, linked in zip(SIDES, digests, strict=False) if linked == digest}
    return sides
