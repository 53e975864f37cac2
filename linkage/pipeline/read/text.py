"""Turn a file's bytes into UTF-8, a block at a time."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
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
            if block.isascii() and b"\0" not in block:
                return block
            import chardet

            sample = b"".join(_telling_parts(block))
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


def _telling_parts(block: bytes, size: int = 4096, most: int = 16) -> list[bytes]:
    """The stretches of a block that say something about its encoding."""
    if b"\0" in block:
        return [block[: size * most]]
    parts: list[bytes] = []
    start = 0
    while start < len(block) and len(parts) < most:
        end = block.find(b"\n", start + size) + 1 or len(block)
        if not block[start:end].isascii():
            parts.append(block[start:end])
        start = end
    return parts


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
                yield transcode(block), file.tell() / total
                block = stream.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError("%(file)s is cut short or damaged. Copy it again.", file=name) from None
    transcode(b"", final=True)
