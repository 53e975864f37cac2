"""Times the calibration page, and a run's other pages, on a small run and a large one, each with a sample.

    python -m benchmarks.calibration_page [--small 10000] [--large 1150000]

The runs are real, of invented people; sizes are B records, about nine in ten of which have a pair. Labels are
answered from the truth. Requests go through Django's whole stack, without a socket. The last line is JSON.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import django
import numpy as np

LABELS, VISITS = 1000, 30
OTHER_PAGES = (
    "linkage:run", "review:desk", "review:team", "review:pairs", "accuracy:bias", "accuracy:report",
    "linkage:exports",
)  # fmt: skip


def do_jobs() -> None:
    from linkage import jobs
    from linkage.models import Job

    while waiting := Job.objects.filter(state=Job.State.QUEUED).first():
        jobs.work(waiting.pk)


def calibrated_run(user: Any, records: int) -> Any:
    from accuracy import changes
    from linkage.models import Dataset, Project, Run
    from linkage.pipeline.decide.labels import read_pairs
    from linkage.pipeline.guess.mapping import guess_spec
    from linkage.pipeline.run import link
    from linkage.pipeline.spec import to_dict
    from linkage.pipeline.synthetic import write_people
    from linkage.signals import run_finished
    from review.models import Task
    from review.verdicts import rulings

    project = Project.objects.create(name=f"{records:,} records")
    write_people(project.folder, records, records)
    a, b = (
        Dataset.objects.create(project=project, name=n, path=str(project.folder / n))
        for n in ("a.csv", "b.csv")
    )
    spec = guess_spec(a.open(), b.open())
    run = Run.objects.create(project=project, dataset_a=a, dataset_b=b, spec=to_dict(spec))
    stored = link(a.open(), b.open(), spec, run.folder)
    run.lower, run.upper, run.state = stored.cutoffs.lower, stored.cutoffs.upper, Run.State.DONE
    run.save()
    run_finished.send(Run, run=run)
    changes.ask_round(user, run, after=0, size=LABELS, seed=1)
    do_jobs()
    asked = Task.objects.filter(queue__run=run).values_list("sampled", "row_b")
    row_a, row_b = np.array([(a, b) for sampled, b in asked for a in sampled]).T
    truth = read_pairs(stored, project.folder / "truth.csv", truth=True)
    true = np.isin(stored.candidates.find(row_a, row_b), stored.candidates.find(truth.row_a, truth.row_b))
    labels = np.where(true, "match", "non-match").tolist()
    rulings.take_in(user, run, [*map(rulings.Ruling, row_a.tolist(), row_b.tolist(), labels)])
    return run


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round(1000 * (time.perf_counter() - start), 1)


def measure(user: Any, sizes: list[int]) -> list[dict[str, float]]:
    from django.test import Client
    from django.urls import reverse

    from linkage.services import outcome

    runs, client = [calibrated_run(user, records) for records in sizes], Client(SERVER_NAME="localhost")
    client.force_login(user)

    def visit(run: Any, view: str, **query: int) -> None:
        response = client.get(reverse(view, args=[run.pk]), query)
        if response.status_code != 200:
            raise SystemExit(f"The {view} page answered {response.status_code}.")

    def medians(view: str, visits: int = VISITS, **query: int) -> list[float]:
        """The runs take turns, so that other load on the machine falls on both."""
        spans = [[milliseconds(partial(visit, run, view, **query)) for run in runs] for _ in range(visits)]
        return list(np.median(spans, axis=0).round(1))

    def update(run: Any, view: str = "accuracy:calibration") -> float:
        return round(milliseconds(partial(visit, run, view)) + milliseconds(do_jobs), 1)

    def rezone(run: Any) -> None:
        cutoffs = {"lower": 7000, "upper": 9000, "after": 1}
        client.post(reverse("accuracy:apply", args=[run.pk]), cutoffs)
        do_jobs()
        run.refresh_from_db()
        if run.upper != cutoffs["upper"]:
            raise SystemExit("The new cutoffs were not applied.")

    columns: dict[str, list[Any]] = {
        "pairs": [len(outcome.current(run)) for run in runs],
        "update_job_ms": [update(run) for run in runs],
        "page_ms": medians("accuracy:calibration"),
        "preview_ms": medians("accuracy:preview", lower=7000, upper=9000),
        "new_cutoffs_ms": [milliseconds(partial(rezone, run)) for run in runs],
    }
    for view in OTHER_PAGES:
        columns[f"{view} first, with its jobs"] = [update(run, view) for run in runs]
        columns[view] = medians(view, visits=3)
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_150_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        # A data folder and a database of its own, whatever installation the environment names.
        os.environ.update(PAREIA_HOME=home, DATABASE_URL=f"sqlite:///{Path(home) / 'pages.sqlite3'}")
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pareia.web.settings")
        django.setup()
        from django.conf import settings
        from django.contrib.auth.models import User
        from django.core.management import call_command

        settings.REDIS_URL = None  # Jobs are done in this process.
        call_command("migrate", verbosity=0)
        user = User.objects.create_superuser("benchmark")
        small, large = measure(user, [arguments.small, arguments.large])
    print(
        json.dumps({"small": small, "large": large, "ratio": round(large["page_ms"] / small["page_ms"], 2)})
    )


if __name__ == "__main__":
    main()
