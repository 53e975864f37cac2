"""pareia profile FILE"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from linkage.pipeline.clean.profile import Count, Profile, profile
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.read import open_table
from linkage.pipeline.spec import DATE_LAYOUTS, read_spec
from pareia.cli.linking import with_dates


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--spec", type=Path, help="the fields to report on; guessed when absent")
    parser.add_argument("--side", choices=["a", "b"], default="a", help="which of the spec's files this is")
    parser.add_argument(
        "--dates", choices=DATE_LAYOUTS, help="the order of dates that could be read two ways"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def run(arguments: argparse.Namespace) -> None:
    table = open_table(arguments.file)
    spec = read_spec(arguments.spec) if arguments.spec else guess_spec(table, None)
    found = profile(table, with_dates(spec, arguments.dates), arguments.side)
    print(json.dumps(asdict(found), indent=2) if arguments.json else _as_text(table.name, found))


def _as_text(name: str, found: Profile) -> str:
    width = max(len("field"), *(len(field.name) for field in found.fields))
    lines = [
        f"{name}: {found.rows:,} records, {found.repeated_rows:,} repeated rows, "
        f"{found.repeated_ids:,} repeated ids, {found.blank_ids:,} blank ids",
        "",
        f"{'field':{width}} {'blank':>11} {'invalid':>11} {'fillers':>11} {'bits':>6}",
    ]
    for field in found.fields:
        counts = f"{field.blank:11,} {field.invalid:11,} {field.fillers:11,} {field.bits:6.1f}"
        lines.append(f"{field.name:{width}} {counts}")
    for field in found.fields:
        details = {
            "commonest": _listed(field.commonest[:5]),
            "suspected fillers": _listed([count for count in field.commonest if count.suspect]),
            "read as missing": _listed(field.discarded),
            "cleaning": ", ".join(f"{typed!r} -> {cleaned!r}" for typed, cleaned in field.examples[:2]),
        }
        if any(details.values()):
            lines += ["", field.name, *(f"  {label}: {text}" for label, text in details.items() if text)]
    return "\n".join(lines)


def _listed(counts: list[Count]) -> str:
    return ", ".join(f"{count.value!r} ({count.rows:,})" for count in counts)
