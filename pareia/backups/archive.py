"""A backup is a zip file.

manifest.json        a `Manifest`, and the format's version
tables/NAME.jsonl    a table's rows, one JSON object a line
projects/...         the files and their seals, as in the data folder
"""

import json
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.durable import SEAL
from pareia.backups.tables import Migrations

FORMAT_VERSION = 1
MANIFEST, PROJECTS = "manifest.json", "projects"
_MEMBER = re.compile(r"manifest\.json|tables/\w+\.jsonl|projects/\d+(/[^/.\\][^/\\]*)+")
_DAMAGED = "%(file)s is damaged, or is not a backup of Pareia. Nothing was restored."


@dataclass(frozen=True)
class Manifest:
    pareia: str
    made: str
    migrations: Migrations
    last_ids: dict[str, int]
    members: list[str]  # A zip file's checksums cover its members, but not the list of them.
    outside: list[str]  # the files used where they lie in the import folder, which are not saved
    damaged: list[str] = field(default_factory=list)  # known to be so, or missing, when the backup was made


def table_member(name: str) -> str:
    return f"tables/{name}.jsonl"


def write_manifest(archive: ZipFile, manifest: Manifest) -> None:
    archive.writestr(MANIFEST, json.dumps({"format": FORMAT_VERSION, **asdict(manifest)}, indent=2))


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Damage that comes to light within the block is reported as such, too."""
    with path.open("rb") as file:
        try:
            archive = ZipFile(file)
            yield archive, _checked(archive, path.name)
        # zipfile raises RuntimeError when a flipped bit asks for a password or an unknown compression.
        except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError):
            raise InputError(_DAMAGED, file=path.name) from None


def _checked(archive: ZipFile, name: str) -> Manifest:
    if any(
        m.header_offset < 0 or m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in archive.infolist()
    ):
        raise BadZipFile
    content = dict(json.loads(archive.read(MANIFEST)))
    if content.pop("format") != FORMAT_VERSION:
        raise InputError("%(file)s was made by a newer Pareia. Upgrade to restore it.", file=name)
    content["migrations"] = [tuple(each) for each in content["migrations"]]
    manifest = Manifest(**content)
    if sorted(archive.namelist()) != sorted({MANIFEST, *manifest.members}):
        raise BadZipFile
    for member in archive.infolist():
        folder, _, file = member.filename.rpartition("/")
        sealed = f"{folder}/{seal['name']}" if (seal := SEAL.fullmatch(file)) else member.filename
        if not _MEMBER.fullmatch(sealed) or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(
                "%(file)s holds a link, or a file that does not belong in a data folder. "
                "Nothing was restored.",
                file=name,
            )
    return manifest
