"""Times a run in `pareia serve`, from Start to finished, beside the same run on the command line.

python -m benchmarks.web_run FOLDER [--workers N]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import django

from benchmarks.jobs import Job, timed

REPEATS = 3


def compare(job: Job, scratch: Path) -> None:
    from django.contrib.auth.models import User

    from linkage.models import Job as Task
    from linkage.services import datasets, mappings, projects, runs

    def finish_jobs() -> None:
        while Task.objects.filter(state__in=[Task.State.QUEUED, Task.State.RUNNING]).exists():
            time.sleep(0.1)

    admin = User.objects.get()
    project = projects.create(admin, "Benchmark")
    for path in job.files:
        datasets.pick(admin, project, path.name)
    finish_jobs()
    a, b = project.datasets.all()
    mapping = mappings.start(admin, a, b)[0]
    web, command = [], []
    for _ in range(REPEATS + 1):  # the first turn warms the caches
        command.append(timed(job.command(scratch / "out"))[0])
        run = runs.start(admin, mapping, mapping.asked)
        finish_jobs()
        run.refresh_from_db()
        if not run.finished:
            raise SystemExit(f"The run ended as {run.state}.")
        web.append((run.finished - run.created).total_seconds())
    same = (run.folder / "links.csv").read_bytes() == (scratch / "out" / "links.csv").read_bytes()
    in_app, alone = median(web[1:]), median(command[1:])
    print(f"web {in_app:.2f} s, command line {alone:.2f} s, ratio {in_app / alone:.2f}, same links: {same}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", default="1")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        os.environ["PAREIA_HOME"], os.environ["PAREIA_IMPORT_FOLDER"] = scratch, str(arguments.folder)
        os.environ["DJANGO_SETTINGS_MODULE"] = "pareia.web.settings"
        serve = [sys.executable, "-m", "pareia", "serve", "--port", "0", "--workers", arguments.workers]
        with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
            try:
                if not any("Pareia is at" in line for line in server.stdout or ()):
                    raise SystemExit("The server did not start.")
                django.setup()
                compare(Job(arguments.folder), Path(scratch))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
