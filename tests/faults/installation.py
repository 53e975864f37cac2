"""A real server on the demo's data, with the means to look inside it and to kill its processes."""

import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.faults.gated import Gate
from tests.service import Service, wait_for

ROOT = Path(__file__).resolve().parents[2]
A_MINUTE = 60  # what Pareia may take to recover


class Installation(Service):
    def __init__(self, folder, *arguments, **environment):
        self.home, self.gate = folder / "home", Gate(folder)
        environment["NUMBA_NUM_THREADS"] = "2"  # or one worker might take every shard
        super().__init__(self.home, GATE=str(folder), PYTHONPATH=str(ROOT), **environment)
        self.command = [sys.executable, "-m", "tests.faults.gated", *arguments]

    def __exit__(self, *_):
        self.gate.open()
        super().__exit__()

    def rows(self, query, *values):
        if url := self.environment.get("DATABASE_URL"):
            import psycopg

            with psycopg.connect(url) as server:
                return server.execute(query.replace("?", "%s"), values).fetchall()
        with closing(sqlite3.connect(self.home / "pareia.sqlite3", timeout=30)) as database:
            return database.execute(query, values).fetchall()

    def job_of(self, run):
        """The state and the number of attempts."""
        query = "SELECT state, attempt FROM linkage_job WHERE kind = ? AND subject_id = ?"
        [job] = self.rows(query, "run", run)
        return job

    def hold_a_run(self, manager):
        """Start a run, and return its number once it waits at the gate."""
        self.gate.close()
        run = manager.start_run()
        wait_for(lambda: self.gate.holding(run))
        return run

    def compared(self, run):
        """Each shard, as often as it was compared."""
        return sorted(entry.shard for entry in self.gate.entries("finished", run))

    def kill(self, *pids):
        """All are frozen first, so that none can react to the death of another."""
        assert not any(map(alive, set(pids) - set(family(self.process.pid)))), "not a process of this test"
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in reversed(pids):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        wait_for(lambda: not any(map(alive, pids)))

    def revived(self, name, old):
        wait_for(lambda: self.pid(name) != old, A_MINUTE)


def copy_home(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.sock", "*reserve"), dirs_exist_ok=True)


def family(pid):
    """A process and all its descendants, parents first."""
    parents = {int(each.name): parent_of(each.name) for each in Path("/proc").glob("[0-9]*")}
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def open_files(pid):
    return {Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir()}


def parent_of(pid):
    return int(_status(pid)[1])


def alive(pid):
    return _status(pid)[0] not in "XZ"


def _status(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["X", "0"]
