"""A project whose files are uploaded, replaced and linked through the product's own verbs."""

import csv
import io
from dataclasses import replace

from django.urls import reverse

from linkage.models import Dataset, Run
from linkage.services import datasets, index, mappings, runs


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


class Study:
    def __init__(self, boss, project, run_jobs):
        self.boss, self.project, self.wait = boss, project, run_jobs

    def add(self, name, content, replaces=None):
        content = content if isinstance(content, bytes) else as_csv(content)
        read = io.BytesIO(content).read
        added = datasets.receive(self.boss, self.project, name, read, len(content), replaces=replaces)
        self.wait()
        return Dataset.objects.get(pk=added.pk)

    def link(self, a, b, **options):
        mapping = mappings.start(self.boss, a, b)[0]
        run = runs.start(self.boss, mapping, replace(mapping.asked, **options))
        self.wait()
        run.refresh_from_db()
        assert run.done, runs.job_of(run).problem
        return run

    def change(self, verb, argument):
        """One of the index's verbs. Returns the new state."""
        before = index.current(self.project)
        state = verb(self.boss, self.project, argument, after=before.update if before else 0)
        self.wait()
        state = Run.objects.get(pk=state.pk)
        assert state.done, runs.job_of(state).problem
        return state


def linked_ids(client, run):
    """From the run's links.csv, by (id_a, id_b)."""
    text = client.get(reverse("linkage:links", args=[run.pk])).getvalue().decode("utf-8-sig")
    return {(row["id_a"], row["id_b"]): row for row in csv.DictReader(io.StringIO(text))}


def label_file(labels):
    return "id_a,id_b,label\n" + "".join(f"{a},{b},{label}\n" for (a, b), label in labels.items())
