"""Times the People pages on an index of three sources, and the jobs that they rest on.

    python -m benchmarks.people_pages HOME [--people 8950000]

HOME is a new folder, or one that an earlier call has filled. The index is real, of invented people, who have
1.79 records each. Requests go through Django's whole stack, without a socket. The last line is JSON.
"""

import argparse
import json
import os
import resource
from functools import partial
from pathlib import Path
from typing import Any

import django
import numpy as np

from benchmarks.calibration_page import do_jobs, milliseconds

VISITS = 20


def built_index(user: Any, home: Path, count: int) -> Any:
    from linkage.models import Project
    from linkage.pipeline.synthetic import write_sources
    from linkage.services import datasets, index, runs

    project, new = Project.objects.get_or_create(name="People")
    if new:
        for path in (home / f"{name}.csv" for name in write_sources(home, count)):
            with path.open("rb") as file:
                datasets.receive(user, project, path.name, file.read, path.stat().st_size)
            path.unlink()
        do_jobs()
        state = index.add(user, project, index.addable(project, None), after=0)
        do_jobs()
        if problem := runs.job_of(state).problem:
            raise SystemExit(problem)
    return index.current(project)


def measure(user: Any, run: Any) -> dict[str, Any]:
    from django.test import Client
    from django.urls import reverse

    from linkage.services import outcome, people

    client, random = Client(SERVER_NAME="localhost"), np.random.default_rng(1)
    client.force_login(user)

    def visit(view: str, *arguments: int, data: Any = None, **query: Any) -> None:
        address = reverse(view, args=[run.pk, *arguments])
        response = client.post(address, data, follow=True) if data else client.get(address, query)
        if response.status_code != 200 or (data and b"notice error" in response.content):
            raise SystemExit(f"The {view} page answered {response.status_code}, or with an error.")

    def timed(visits: list[Any]) -> dict[str, float]:
        spans = [milliseconds(each) for each in visits]
        return {"median": float(np.median(spans)), "most": max(spans)}

    def searches(texts: list[str]) -> dict[str, float]:
        return timed([partial(visit, "review:people", data={"text": text}) for text in texts])

    found: dict[str, Any] = {"first visit": milliseconds(partial(visit, "review:people"))}
    known, stored = people.regroup(run), outcome.stored(run)
    groups, rows = known.groups, random.integers(stored.count_b, size=VISITS)
    records = stored.records("b", rows).to_pylist()
    largest = [groups.rows_of(group).tolist() for group in np.argsort(-np.diff(groups.starts))[:VISITS]]
    pages = random.integers(1, len(groups.doubtful) // 25 + 2, VISITS)
    pairs = random.integers(len(stored.candidates), size=VISITS)
    found |= {
        "people": timed([partial(visit, "review:people", page=page) for page in pages]),
        "search by name": searches([record["name"] or "maria" for record in records]),
        "search by id": searches(known.people.ids(known.people.person[rows]).to_pylist()),
        "search in vain": searches(["maria jose silva santos joao ana francisco"] * VISITS),
        "person": timed([partial(visit, "review:person", row) for row in rows]),
        "largest people": timed([partial(visit, "review:person", each[0]) for each in largest]),
        "overview": timed([partial(visit, "linkage:run")] * VISITS),
        "desk": timed([partial(visit, "review:desk")] * VISITS),
        "team": timed([partial(visit, "review:team")] * VISITS),
        "pair": timed(
            [
                partial(visit, "review:pair", stored.candidates.row_a[at], stored.candidates.row_b[at])
                for at in pairs
            ]
        ),
        "list of pairs": timed([partial(visit, "review:pairs")]),
    }
    split = {
        "split": "",
        "other": largest[0][0],
        "rows": " ".join(map(str, largest[0])),
        "knew": known.grouping.knew,
    }
    found["split"] = milliseconds(partial(visit, "review:settle", largest[0][0], data=split))
    found["regrouping job"] = milliseconds(do_jobs)
    found["first visit after it"] = milliseconds(partial(visit, "review:people"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    return {"records": stored.count_b, "largest": len(largest[0]), "peak_mb": peak, "milliseconds": found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("home", type=Path)
    parser.add_argument("--people", type=int, default=8_950_000)
    arguments = parser.parse_args()
    home = arguments.home.resolve()
    os.environ.update(PAREIA_HOME=str(home), DATABASE_URL=f"sqlite:///{home / 'pages.sqlite3'}")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pareia.web.settings")
    django.setup()
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.core.management import call_command

    settings.REDIS_URL = None  # Jobs are done in this process.
    call_command("migrate", verbosity=0)
    user = User.objects.get_or_create(username="benchmark", is_superuser=True)[0]
    print(json.dumps(measure(user, built_index(user, home, arguments.people))))


if __name__ == "__main__":
    main()
