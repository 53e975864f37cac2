"""The planted records, and a person who makes the desk's requests without a browser."""

from uuid import uuid4

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from linkage.services import outcome
from review.models import Task, Vote
from review.queue import batches
from review.verdicts import labels
from tests.ballots import ballot

PLANTED = {
    "a": [
        "twin-a,QUITÉRIA CLARA ZANZIBAR,ODÍLIA ZANZIBAR,1990-03-14,F,2927408",
        "twin-b,QUITÉRIA LAURA ZANZIBAR,ODÍLIA ZANZIBAR,1990-03-14,F,2927408",
        "=cmd(),<script>alert(1)</script> HERÁCLITO XIMENES,URSULINA XIMENES,1961-07-22,M,2927408",
    ],
    "b": [
        "event-0,QUITÉRIA LAURA ZANZIBAR,IGNORADO,1990-03-15,F,292740",
        "event-1,QUITÉRIA LAURA ZANZIBAR,ODÍLIA ZANZIBAR,1990-03-14,F,2927408",
        "event-2,<script>alert(1)</script> HERÁCLITO XIMENEZ,URSULINA XIMENES,1961-07-22,M,2927408",
    ],
}
TWIN, HER_SISTER, HER_AGAIN, SCRIPT = (1, 0), (0, 0), (1, 1), (2, 2)  # row_a, row_b


def draw(run, *pairs):
    """Put these pairs' records at the head of the queue, as a calibration sample. Returns their cases."""
    batches.add_calibration(run, *np.array(pairs).T)
    return [Task.objects.get(row_b=b, queue__run=run).case_id for _, b in pairs]


def rows_of(case, run=None):
    """The pair that a case is first asked about."""
    task = Task.objects.filter(case=case, **{"queue__run": run} if run else {}).earliest("pk")
    return [*task.sampled, *task.dubious][0], task.row_b


def outcomes(run):
    standing = labels.verdicts_of(run).standing()
    return {(a, b): word for a, b, word in zip(standing.row_a, standing.row_b, standing.label, strict=True)}


def conflicts(run):
    verdicts = labels.verdicts_of(run)
    return set(zip(verdicts.row_a[verdicts.in_conflict], verdicts.row_b[verdicts.in_conflict], strict=True))


def links(run):
    decisions = outcome.current(run)
    return set(zip(decisions.row_a[decisions.linked], decisions.row_b[decisions.linked], strict=True))


class Person:
    def __init__(self, user, run):
        self.user, self.run, self.client, self.adjudicating = user, run, Client(), ""
        self.client.force_login(user)
        self.cards, self.tokens = {}, []  # as their page holds them

    def at_adjudication(self):
        self.adjudicating = "on"
        return self

    def get(self, view, *arguments, **query):
        return self.client.get(reverse(f"review:{view}", args=[self.run.pk, *arguments]), query)

    def post(self, view, *arguments, **data):
        data = {"desk": "first", "adjudicating": self.adjudicating, **data}
        return self.client.post(reverse(f"review:{view}", args=[self.run.pk, *arguments]), data, follow=True)

    def _received(self, response):
        assert response.status_code == 200
        self.cards |= {int(case): card for case, card in response.json()["cards"].items()}
        return response.json()

    def deal(self, **data):
        return self._received(self.post("deal", **data))

    def hand(self):
        return self.deal()["hand"]

    def card(self, case):
        return self.deal(want=case)["cards"][str(case)]

    def vote(self, case, action, **data):
        """From the card as it was last sent."""
        sent = ballot(self.cards[case], action, **data)
        self.tokens.append((case, sent["token"]))
        return self._received(self.post("vote", **sent))

    def review(self, case, action, **data):
        assert case in self.hand()
        return self.vote(case, action, **data)

    def undo(self):
        case, token = self.tokens.pop()
        return self._received(self.post("vote", case=case, action="undo", undoes=token, token=uuid4()))

    def overrule(self, pair, label, **data):
        """From the pair's page, opened just now unless `knew` says when."""
        knew = data.pop("knew") if "knew" in data else self.get("pair", *pair).context["knew"]
        return self.post("overrule", *pair, label=label, knew=knew, **data)

    def withdraw(self):
        votes = Vote.objects.filter(user=self.user, withdrawal=None).exclude(answer="")
        return self.post("withdraw", votes.latest("pk").pk)

    def download(self, which):
        return b"".join(self.post("export", which=which).streaming_content).decode()

    def upload(self, content):
        content = content.encode() if isinstance(content, str) else content
        return self.post("labels", file=SimpleUploadedFile("labels.csv", content)).text
