import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from itertools import cycle
from uuid import uuid4

from tests.person import Person
from tests.service import wait_for

VOTES = "SELECT token, answer FROM review_vote"


class Team:
    """Two reviewers who decide without pause and, like the desk, resend what was not acknowledged."""

    def __init__(self, url, logins):
        self.people = [Person(url, name, logins[name]) for name in ("reviewer1", "reviewer2")]
        self.acknowledged, self._stop = {}, threading.Event()

    @contextmanager
    def at_work(self):
        with ThreadPoolExecutor() as pool:
            # Each keeps changing their mind about one hand, so that the queue never runs dry.
            self._desks = [pool.submit(self._decide, person, person.hand(1)) for person in self.people]
            try:
                self.make_progress()
                yield
                self.make_progress()
            finally:
                self._stop.set()
        for desk in self._desks:
            desk.result()

    def make_progress(self):
        wanted = len(self.acknowledged) + 10
        wait_for(lambda: len(self.acknowledged) >= wanted or any(desk.done() for desk in self._desks))
        assert not [desk.result() for desk in self._desks if desk.done()]

    def _decide(self, person, hand):
        for (pair, *_), label in zip(cycle(hand), cycle(["match", "non-match", "unsure"])):
            token = uuid4()
            while not self._sent(person, pair, label, token):
                if self._stop.wait(0.1):
                    return
            self.acknowledged[token.hex] = label
            if self._stop.wait(0.02):
                return

    def _sent(self, person, *ballot):
        try:
            assert person.vote(1, *ballot)
        except (OSError, HTTPException):
            return False
        return True
