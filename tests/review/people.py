"""The planted records, and a person who makes the desk's requests without a browser."""

from uuid import uuid4

import numpy as np
from django.test import Client
from django.urls import reverse

from linkage import outcome
from review import batches, labels
from review.models import Pair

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
    """Put these pairs at the head of the queue, as a calibration sample."""
    batches.add_calibration(run, *np.array(pairs).T)
    return [Pair.objects.get(row_a=a, row_b=b, tasks__queue__run=run).pk for a, b in pairs]


def rows_of(pair):
    return Pair.objects.values_list("row_a", "row_b").get(pk=pair)


def outcomes(run):
    settled = labels.settled(run)
    return {(a, b): word for a, b, word in zip(settled.row_a, settled.row_b, settled.outcome, strict=True)}


def links(run):
    decisions = outcome.current(run)
    return set(zip(decisions.row_a[decisions.linked], decisions.row_b[decisions.linked], strict=True))


class Person:
    def __init__(self, user, run):
        self.user, self.run, self.client, self.adjudicating = user, run, Client(), ""
        self.client.force_login(user)

    def at_adjudication(self):
        self.adjudicating = "on"
        return self

    def get(self, view, *arguments, **query):
        return self.client.get(reverse(f"review:{view}", args=[self.run.pk, *arguments]), query)

    def post(self, view, *arguments, **data):
        data = {"desk": "first", "adjudicating": self.adjudicating, **data}
        return self.client.post(reverse(f"review:{view}", args=[self.run.pk, *arguments]), data, follow=True)

    def deal(self, **data):
        return self.post("deal", **data).json()

    def hand(self):
        return self.deal()["hand"]

    def card(self, pair):
        return self.deal()["cards"][str(pair)]

    def vote(self, pair, action, **data):
        response = self.post("vote", **{"pair": pair, "action": action, "token": uuid4(), **data})
        assert response.status_code == 200
        return response.json()

    def review(self, pair, action, **data):
        assert pair in self.hand()
        return self.vote(pair, action, **data)
