"""`python -m tests.faults.gated` is `pareia` with small shards and a gate that holds runs in mid-course.

While the file `closed` exists in the folder $GATE, each shard but the first few waits before it is compared.
The file `journal` tells which process reached and finished which shard.
"""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

SHARD_ROWS, LET_THROUGH = 2_000, 3


class Entry(NamedTuple):
    run: int
    shard: int
    pid: int


class Gate:
    def __init__(self, folder):
        self.folder, self._closed, self._journal = folder, folder / "closed", folder / "journal"
        self._journal.touch()

    def close(self):
        self._closed.touch()

    def open(self):
        self._closed.unlink(missing_ok=True)

    def entries(self, event, run):
        """`event` is "held" or "finished"."""
        lines = [line.split() for line in self._journal.read_text().split("\n")[:-1]]
        return [Entry(*map(int, rest)) for word, *rest in lines if (word, int(rest[0])) == (event, run)]

    def holding(self, run):
        """The processes that wait at the gate, once the first shards are finished."""
        past = len(self.entries("finished", run)) >= LET_THROUGH
        return {entry.pid for entry in self.entries("held", run)} if past else set()

    def around(self, compare):
        def gated(comparer, device, shard):
            run = next(f.name for f in comparer.streamed.folder.parents if f.parent.name == "runs")
            if shard >= LET_THROUGH and self._closed.exists():
                self._note("held", run, shard)
                while self._closed.exists():
                    time.sleep(0.02)
            compared = compare(comparer, device, shard)
            self._note("finished", run, shard)
            return compared

        return gated

    def _note(self, *words):
        with self._journal.open("a") as journal:
            journal.write(" ".join(map(str, [*words, os.getpid()])) + "\n")


if __name__ == "__main__":
    from linkage.pipeline.encode import spool
    from linkage.pipeline.search import shards
    from pareia.cli import main

    spool.SHARD_ROWS = SHARD_ROWS
    shards.Comparer.compare = Gate(Path(os.environ["GATE"])).around(shards.Comparer.compare)
    sys.exit(main())
