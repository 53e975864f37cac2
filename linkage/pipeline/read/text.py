"""Turn a file's bytes into UTF-8, a block at a time."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from linkage.pipeline.errors import InputError
from linkage.pipeline.read import limits

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "cp850"]


class Transcoder:
    """Settles the encoding on the first block that is not plain ASCII, however late that comes."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._decoder: codecs.IncrementalDecoder | None = None

    def __call__(self, block: bytes, final: bool = False) -> bytes:
        if self._decoder is None:
            if block.isascii() and not _is_wide(block):
                return block
            import chardet

            sample = _telling_part(block)
            found = chardet.detect(sample, max_bytes=len(sample), include_encodings=ENCODINGS)["encoding"]
            if found is None:
                raise InputError("%(file)s is not a CSV, Excel, Parquet or DBF file.", file=self._file)
            self._decoder = codecs.getincrementaldecoder(found)()
        try:
            return self._decoder.decode(block, final).encode()
        except UnicodeError:
            raise InputError(
                "%(file)s is cut short or mixes text encodings. Save it again as UTF-8.", file=self._file
            ) from None


def _is_wide(block: bytes) -> bool:
    """UTF-16 has a NUL in every digit, delimiter and Latin letter; other text has only a stray one."""
    return block.count(0, 0, 64) > min(len(block), 64) // 8


def _telling_part(block: bytes) -> bytes:
    """The block's first accents, each with the words around it."""
    if _is_wide(block) or block.startswith(codecs.BOM_UTF8):
        return block[:4096]
    accents = islice(re.finditer(rb"[\x80-\xff]+[\0-\x7f]{0,24}", block), 200)
    parts, end = [], 0
    for found in accents:
        parts.append(block[max(found.start() - 16, end) : found.end()])
        end = found.end()
    return b"".join(parts)


def read_blocks(path: Path, name: str, first: int, size: int) -> Iterator[tuple[bytes, float]]:
    """UTF-8 blocks of a plain or gzipped file, each with the share of the file read so far."""
    transcode = Transcoder(name)
    total = max(path.stat().st_size, 1)
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            block = stream.read(first)
            while block:
                limits.check_packing(name, file.tell(), stream.tell())
                yield transcode(block).replace(b"\0", b" "), file.tell() / total
                block = stream.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError("%(file)s is cut short or damaged. Copy it again.", file=name) from None
    transcode(b"", final=True)
