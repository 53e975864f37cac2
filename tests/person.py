"""Someone who uses a real server over HTTP, making the requests that a browser would."""

import csv
import io
import json
import re
from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener
from uuid import uuid4

from tests.ballots import ballot, read_card
from tests.service import wait_for


def token_in(page):
    """What every form of this page is sent with."""
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]


class Person:
    def __init__(self, url, name, password):
        self.url, self.name, self.password, self.cookies = url, name, password, CookieJar()
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))
        self.get("/login/")
        assert "/login/" not in self.post("/login/", username=name, password=password).url

    @property
    def csrf(self):
        return next(cookie.value for cookie in self.cookies if cookie.name == "csrftoken")

    def request(self, path, body=None, **headers):
        """The answer, after any redirects, with its `status`, `url` and `text`."""
        headers |= {} if body is None else {"X-CSRFToken": self.csrf}
        try:
            answer = self._opener.open(Request(self.url + path, body, headers), timeout=120)
        except HTTPError as error:
            answer = error
        with answer:
            answer.text = answer.read().decode()
        return answer

    def get(self, path):
        return self.request(path)

    def post(self, path, **data):
        return self.request(path, urlencode(data, doseq=True).encode())

    def upload(self, name, content, project=1):
        headers = {"Content-Type": "application/octet-stream", "X-File-Name": name}
        return self.request(f"/projects/{project}/files/upload/", content, **headers)

    def can_map(self, name, project=1):
        """Whether the file has been checked."""
        return bool(re.search(rf"<option[^>]*>{re.escape(name)}", self.get(f"/projects/{project}/").text))

    def start_run(self, token=None, mapping=1):
        """With a `token`, as the form of the page that it was taken from."""
        choices = {"csrfmiddlewaretoken": token or "", "method": "weighted", "backend": "cpu"}
        return int(re.search(r"/runs/(\d+)/$", self.post(f"/mappings/{mapping}/run/", **choices).url)[1])

    def links(self, run):
        """links.csv, or None until the run has finished."""
        answer = self.get(f"/runs/{run}/links.csv")
        return answer.text if answer.status == 200 and answer.url.endswith(".csv") else None

    def await_links(self, run, seconds=300):
        return wait_for(lambda: self.links(run), seconds)

    def hand(self, run):
        """The records that the desk deals, as (card, row of the selected candidate, row_b)."""
        dealt = json.loads(self.post(f"/runs/{run}/review/deal/", desk="desk").text)
        cards = [dealt["cards"][str(case)] for case in dealt["hand"]]
        return [(card, str(read_card(card)[3]), str(read_card(card)[0])) for card in cards]

    def vote(self, run, card, label, token=None):
        """Whether the decision was acknowledged."""
        sent = ballot(card, label, desk="desk", token=token or uuid4())
        answer = self.post(f"/runs/{run}/review/vote/", **sent)
        return answer.status == 200 and "hand" in json.loads(answer.text)

    def review(self, run, label):
        """Decide the next pair, and return its rows."""
        card, *rows = self.hand(run)[0]
        assert self.vote(run, card, label)
        return tuple(rows)

    def labels(self, run):
        """The settled labels, by (row_a, row_b)."""
        text = self.post(f"/runs/{run}/labels/export/", which="labels").text
        return {(row["row_a"], row["row_b"]): row["label"] for row in csv.DictReader(io.StringIO(text))}
