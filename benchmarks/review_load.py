"""Twenty reviewers decide once a second, through `pareia serve`, on a long queue and on a short one.

    python -m benchmarks.review_load

The decisions are simulated. One in twenty is sent a second time, as after a lost answer. The last line is
JSON: `lost` counts acknowledged decisions that the database lacks, and failed requests; `doubled` counts
votes recorded twice and records handed out twice.
"""

import argparse
import json
import os
import random
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

import django
import numpy as np

CSRF = "a" * 32
RESENT = 0.05


@dataclass
class Reviewer:
    """Makes the requests that the desk's script makes."""

    port: int
    run: int
    session: str
    hand: list[int] = field(default_factory=list)
    cards: dict[str, str] = field(default_factory=dict)
    handed: list[int] = field(default_factory=list)
    acknowledged: list[tuple[str, int, str]] = field(default_factory=list)  # token, case, answer
    seconds: list[float] = field(default_factory=list)
    failures: int = 0

    def post(self, view: str, **fields: Any) -> None:
        body = urlencode({"desk": self.session, "have": " ".join(map(str, self.hand)), **fields})
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Cookie": f"sessionid={self.session}; csrftoken={CSRF}",
            "X-CSRFToken": CSRF,
        }
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request("POST", f"/runs/{self.run}/review/{view}/", body, headers)
            answer = json.load(connection.getresponse())
        finally:
            connection.close()
        self.hand = answer["hand"]
        self.cards |= answer["cards"]
        self.handed += map(int, answer["cards"])

    def work(self, start: float, decisions: int, rng: random.Random) -> None:
        for second in range(decisions):
            time.sleep(max(0, start + second + rng.uniform(0, 0.5) - time.perf_counter()))
            token, case, answer = uuid4().hex, self.hand[0], rng.choice(["match", "none"])
            card = self.cards.pop(str(case))
            shown = re.findall(r'class="candidate" data-row="(\d+)"', card)
            ballot = {"case": case, "action": answer, "token": token, "seconds": 1, "candidate": shown[0]}
            ballot |= {"shown": " ".join(shown), "knew": re.findall(r'data-knew="(\d+)"', card)[0]}
            sent = time.perf_counter()
            try:
                self.post("vote", **ballot)
                self.seconds.append(time.perf_counter() - sent)
                self.acknowledged.append((token, case, answer))
                if rng.random() < RESENT:
                    self.post("vote", **ballot)
            except (OSError, ValueError):
                self.failures += 1


def make_run(folder: Path, dubious: int) -> Any:
    """Link invented people, and widen the cutoffs until at least `dubious` pairs lie between them."""
    from linkage.models import Dataset, Project, Run
    from linkage.pipeline.guess.mapping import guess_spec
    from linkage.pipeline.run import link
    from linkage.pipeline.spec import TOP_SCORE, to_dict
    from linkage.pipeline.synthetic import write_people
    from linkage.services import outcome
    from linkage.signals import run_finished

    write_people(folder, 3 * dubious, 2 * dubious)
    project = Project.objects.create(name=f"{dubious} dubious pairs")
    a, b = (Dataset.objects.create(project=project, name=n, path=str(folder / n)) for n in ("a.csv", "b.csv"))
    spec = guess_spec(a.open(), b.open())
    run = Run.objects.create(project=project, dataset_a=a, dataset_b=b, spec=to_dict(spec))
    link(a.open(), b.open(), spec, run.folder)
    run.lower, run.upper, run.state = 0, TOP_SCORE, Run.State.DONE
    decisions = outcome.current(run)
    run.lower = int(np.sort(decisions.score[decisions.zone == 1])[-dubious])
    run.save()
    run_finished.send(Run, run=run)
    return run


@contextmanager
def serving() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "pareia", "serve", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while not healthy(port):
                if server.poll() is not None:
                    raise SystemExit("The server did not start.")
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


def healthy(port: int) -> bool:
    with suppress(OSError):
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False


def drive(port: int, run: Any, count: int, decisions: int) -> dict[str, Any]:
    from django.contrib.auth.models import User
    from django.test import Client

    from review.queue.progress import progress_of
    from review.verdicts.places import queue_of

    team, queue = [], queue_of(run)
    dubious = progress_of(queue).left
    for number in range(count):
        user, client = User.objects.get_or_create(username=f"reviewer{number}")[0], Client()
        run.project.memberships.create(user=user, role="reviewer")
        client.force_login(user)
        team.append(Reviewer(port, run.pk, client.cookies["sessionid"].value))
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda reviewer: reviewer.post("deal"), team))
        start, generators = time.perf_counter() + 1, map(random.Random, range(count))
        list(pool.map(lambda one, rng: one.work(start + rng.random(), decisions, rng), team, generators))

    votes = queue.sources.votes.values_list("token", "case", "answer")
    stored = {(token.hex, case, answer) for token, case, answer in votes if token}
    acknowledged = {vote for reviewer in team for vote in reviewer.acknowledged}
    handed = Counter(case for reviewer in team for case in reviewer.handed)
    times = 1000 * np.concatenate([reviewer.seconds for reviewer in team])
    result = {
        "dubious": dubious,
        "decisions": len(acknowledged),
        "lost": len(acknowledged - stored) + sum(reviewer.failures for reviewer in team),
        "doubled": len(votes) - len({case for _, case, _ in votes}) + handed.total() - len(handed),
        **{f"p{rank}_ms": round(float(np.percentile(times, rank)), 1) for rank in (50, 95, 99)},
    }
    print(", ".join(f"{name} {value}" for name, value in result.items()), flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--reviewers", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=40, help="on each queue")
    parser.add_argument("--large", type=int, default=100_000, help="dubious pairs")
    parser.add_argument("--small", type=int, default=1_000, help="dubious pairs")
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database, instead of SQLite")
    options = parser.parse_args()
    if options.reviewers * (options.seconds + 3) > min(options.small, options.large):
        parser.error("the reviewers would run out of pairs")
    with TemporaryDirectory() as folder:
        # Never the installation that the environment may name.
        for name in ("DATABASE_URL", "REDIS_URL", "PAREIA_URL"):
            os.environ.pop(name, None)
        os.environ.update(PAREIA_HOME=f"{folder}/home", DJANGO_SETTINGS_MODULE="pareia.web.settings")
        os.environ.update({"DATABASE_URL": options.database} if options.database else {})
        django.setup()
        with serving() as port:
            runs = [make_run(Path(folder, str(size)), size) for size in (options.small, options.large)]
            small, large = (drive(port, run, options.reviewers, options.seconds) for run in runs)
    totals = {name: small[name] + large[name] for name in ("decisions", "lost", "doubled")}
    print(json.dumps({**totals, "p95_ms": large["p95_ms"], "p95_small_ms": small["p95_ms"]}))


if __name__ == "__main__":
    main()
