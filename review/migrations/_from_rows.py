"""For 0002: votes on pairs of rows become votes on records. Every file is version 1, so a number is a row."""

import hashlib
from collections import defaultdict
from itertools import product
from typing import Any

from django.db.models import F

from linkage.pipeline.guess.subjects import subject_of
from linkage.pipeline.spec import SIDES, from_dict
from review.verdicts import OPPOSITE, Said, verdict
from review.verdicts.questions import question

OLD_TABLES = ("Vote", "Lease", "Task", "Pair", "Queue", "FilePair")
FIRST_EDITION = 2  # version 1 of both records
BATCH = 2_000

Row = dict[str, Any]


def read(apps: Any, schema_editor: Any) -> None:
    """The old tables are dropped next, in the same transaction."""
    tables = {name: apps.get_model("review", name).objects.order_by("pk").values() for name in OLD_TABLES}
    schema_editor.old_rows = {name: {row["id"]: row for row in rows} for name, rows in tables.items()}


def write(apps: Any, schema_editor: Any) -> None:
    upgrade = _Upgrade(apps, schema_editor.old_rows)
    upgrade.make_queues()
    upgrade.make_votes()
    upgrade.make_tasks_and_leases()
    if schema_editor.connection.vendor == "postgresql":  # It makes no index while checks are pending.
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        schema_editor.execute("SET CONSTRAINTS ALL DEFERRED")


class _Upgrade:
    def __init__(self, apps: Any, old: dict[str, dict[int, Row]]) -> None:
        self.apps, self.old = apps, old
        self.queues: dict[int, Any] = {}  # by old id
        self.homes: dict[int, Any] = {}  # by old pair: the queue that its votes are taken to be cast in
        self.cases: dict[tuple[int, str, int], Any] = {}

    def model(self, name: str, app: str = "review") -> Any:
        return self.apps.get_model(app, name)

    def make_queues(self) -> None:
        first: dict[int, Any] = {}
        for old in self.old["Queue"].values():
            run = self.model("Run", "linkage").objects.get(pk=old["run_id"])
            ids = [run.dataset_a.source_id, run.dataset_b and run.dataset_b.source_id]
            subjects = [subject_of(from_dict(run.spec), side) for side in SIDES]
            queue = self._queue(self.old["FilePair"][old["files_id"]], ids, subjects)
            queue.run, queue.last_position = run, old["last_position"]
            queue.save()
            self.queues[old["id"]] = queue
            first.setdefault(old["files_id"], queue)
        for files in self.old["FilePair"].values():
            if files["id"] not in first:
                first[files["id"]] = self._queue(files, self._sources_by_content(files), ["", ""])
        for task in self.old["Task"].values():
            self.homes.setdefault(task["pair_id"], self.queues[task["queue_id"]])
        for pair in self.old["Pair"].values():
            self.homes.setdefault(pair["id"], first[pair["files_id"]])

    def _queue(self, files: Row, ids: list[int | None], subjects: list[str]) -> Any:
        names = "source_a_id", "source_b_id", "subject_a", "subject_b"
        forwards, backwards = (dict(zip(names, ids[::way] + subjects[::way], strict=True)) for way in (1, -1))
        known = self.model("SourcePair").objects
        turned = known.filter(**backwards).first() if forwards != backwards and ids[1] else None
        context = {name: files[name] for name in ("project_id", "context_a", "context_b")}
        sources = turned or known.get_or_create(**forwards, defaults=context)[0]
        return self.model("Queue")(sources=sources, turned=bool(turned))

    def _sources_by_content(self, files: Row) -> list[int | None]:
        """For files whose runs an administrator has deleted."""
        datasets = self.model("Dataset", "linkage").objects.filter(project=files["project_id"])
        for a, b in product(datasets, repeat=2):
            if hashlib.sha256(f"{a.sha256} {b.sha256}".encode()).hexdigest() == files["digest"]:
                return [a.source_id, None if a.sha256 == b.sha256 else b.source_id]
        return [
            self.model("Source", "linkage").objects.create(project_id=files["project_id"]).pk for _ in SIDES
        ]

    def _case(self, queue: Any, row_b: int) -> Any:
        key = queue.sources.pk, "a" if queue.turned else "b", row_b
        return self.cases.setdefault(
            key, self.model("Case")(sources=queue.sources, side=key[1], record=row_b)
        )

    def _save_cases(self) -> None:
        self.model("Case").objects.bulk_create([case for case in self.cases.values() if not case.pk], BATCH)

    def make_votes(self) -> None:
        Vote, by_pair, made = self.model("Vote"), defaultdict(list), {}
        for old in self.old["Vote"].values():
            by_pair[old["pair_id"]].append(old)
            queue, pair = self.homes[old["pair_id"]], self.old["Pair"][old["pair_id"]]
            made[old["id"]] = Vote(
                sources=queue.sources,
                case=self._case(queue, pair["row_b"]),
                run_id=queue.run_id,
                answer=old["label"] if old["rival"] is None else "match",
                **{
                    name: old[name]
                    for name in ("user_id", "kind", "tags", "note", "seconds", "token", "created")
                },
            )
        self._save_cases()
        Vote.objects.bulk_create(made.values(), BATCH)
        Vote.objects.update(knew=F("pk") - 1)

        marks, amended = [], []
        for pair_id, votes in by_pair.items():
            for place, old in enumerate(votes):
                vote, earlier, later = made[old["id"]], votes[:place], votes[place + 1 :]
                # An undo erased all of a person's votes on the pair. An import did not know of any ruling.
                undo = next((each for each in later if _same_voice(each, old) and not each["label"]), None)
                vote.withdrawal = made[undo["id"]] if undo and old["label"] else None
                ruled = any(
                    each["kind"] in ("adjudication", "overrule") and each["current"] for each in earlier
                )
                vote.knew = 0 if old["kind"] == "import" and ruled else vote.pk - 1
                amended += [vote] if vote.withdrawal or not vote.knew else []
                if old["label"]:
                    labels = _marks(self.old["Pair"][pair_id], old, votes)
                    marks += [(vote, pair_id, row_a, label) for row_a, label in labels.items()]
        Vote.objects.bulk_update(amended, ["withdrawal", "knew"], BATCH // 10)
        self._make_pairs(sorted(marks, key=lambda mark: mark[0].pk))

    def _make_pairs(self, marks: list[tuple[Any, int, int, str]]) -> None:
        pairs: dict[tuple[int, int, int], Any] = {}
        said, made, files = defaultdict[Any, list[Said]](list), [], dict[Any, int]()
        for vote, pair_id, row_a, label in marks:
            queue, old = self.homes[pair_id], self.old["Pair"][pair_id]
            records = [row_a, old["row_b"]][:: -1 if queue.turned else 1]
            a, b = records if queue.sources.source_b_id else sorted(records)
            new = self.model("Pair")(sources=queue.sources, record_a=a, record_b=b, wanted=old["wanted"])
            pair = pairs.setdefault(key := (queue.sources.pk, a, b), new)
            pair.changed = max(pair.changed, vote.withdrawal_id or vote.pk)
            made.append(self.model("Mark")(vote=vote, pair=pair, label=label, edition=FIRST_EDITION))
            if vote.withdrawal_id:
                continue
            # The two files the other way round had votes of their own, which this one knew nothing of.
            held = verdict(said[key], pair.wanted).label
            if files.setdefault(key, old["files_id"]) != old["files_id"] and OPPOSITE.get(label) == held:
                vote.kind, vote.knew = "import", 0
                self.model("Vote").objects.filter(pk=vote.pk).update(kind="import", knew=0)
            said[key].append(Said(vote.pk, vote.user_id, vote.kind, vote.knew, label, FIRST_EDITION))
        for key, pair in pairs.items():
            vars(pair).update(vars(verdict(said[key], pair.wanted)))
        self.model("Pair").objects.bulk_create(pairs.values(), BATCH)
        self.model("Mark").objects.bulk_create(made, BATCH)

    def make_tasks_and_leases(self) -> None:
        """Only samples need keeping: a queue finds its dubious and disputed records when it is next opened."""
        tasks: dict[tuple[int, int], Any] = {}
        for old in self.old["Task"].values():
            queue, pair = self.queues[old["queue_id"]], self.old["Pair"][old["pair_id"]]
            if old["calibration"]:
                place = {"queue": queue, "row_b": pair["row_b"], "position": old["position"]}
                new = self.model("Task")(case=self._case(queue, pair["row_b"]), **place)
                task = tasks.setdefault((queue.pk, pair["row_b"]), new)
                task.sampled.append(pair["row_a"])
                vars(task).update(vars(question({}, task.sampled, [], pair["wanted"])))
        leases = {}
        for old in self.old["Lease"].values():
            case = self._case(self.homes[old["pair_id"]], self.old["Pair"][old["pair_id"]]["row_b"])
            kept = {name: old[name] for name in ("user_id", "adjudicating", "expires", "skipped", "desk")}
            leases[id(case), old["user_id"], old["adjudicating"]] = self.model("Lease")(case=case, **kept)
        self._save_cases()
        self.model("Task").objects.bulk_create(tasks.values(), BATCH)
        self.model("Lease").objects.bulk_create(leases.values(), BATCH)


def _same_voice(one: Row, other: Row) -> bool:
    return bool(one["user_id"] == other["user_id"] and one["kind"] == other["kind"])


def _marks(pair: Row, vote: Row, votes: list[Row]) -> dict[int, str]:
    """By A row. A vote named one pair, and perhaps a rival that it preferred."""
    marks, matches = {}, vote["label"] == "match" or vote["rival"] is not None
    for other in votes:
        earlier = other["id"] < vote["id"]
        if other["rival"] is None:
            continue
        if vote["kind"] != "review" and earlier and (matches or _same_voice(other, vote)):
            marks[other["rival"]] = "non-match"
        elif vote["kind"] in ("review", "adjudication"):
            marks.setdefault(other["rival"], "")
    return (
        marks | {pair["row_a"]: vote["label"]} | ({} if vote["rival"] is None else {vote["rival"]: "match"})
    )
