"""A real server is put through a project's whole life. Then its log, Redis and data folder are searched."""

import io
import logging
import os
import re
import socket
import stat
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

import pytest
from django.conf import settings
from django.urls import reverse

from linkage import jobs
from linkage.services import outcome
from pareia.server.home import redis_socket
from tests.person import Person
from tests.security.furnished import names_in
from tests.service import Service, wait_for

PASSWORD = "a password of my own"


@dataclass
class Traces:
    home: Path
    secrets: list[str]
    log: str = ""
    redis: bytes = b""  # every command that it was sent
    errors: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    modes: dict[Path, int] = field(default_factory=dict)
    left: bytes = b""  # in the data folder, after the project was deleted


def monitor(home, traces):
    def listen():
        while heard := connection.recv(1 << 16):
            traces.redis += heard
        connection.close()

    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(redis_socket(home)))
    connection.sendall(b"MONITOR\r\n")
    Thread(target=listen, daemon=True).start()


def refuse_bad_files(admin, lines, traces):
    header, first, *rest = lines
    bad = {
        "ragged.csv": [header, *rest, first + b",one,too many"],
        "unclosed.csv": [header, *rest[:50], first.replace(b",", b',"', 1), *rest[50:]],
        "workbook.xlsx": [b"PK\x03\x04" + first],
        "table.parquet": [b"PAR1" + first + b"PAR1"],
    }
    for name, content in bad.items():
        assert admin.upload(name, b"\n".join(content)).status == 201

    def refusals():
        page = admin.get("/projects/1/").text
        return page.count('notice error" role="alert">') == len(bad) and page

    traces.errors.append(wait_for(refusals))


def form_of(page):
    """The values that the mapping form would send as it stands."""
    inputs = re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', page)
    chosen = re.findall(r'<select name="([^"]+)"(?:(?!</select>).)*?value="([^"]*)" selected', page, re.S)
    return {name: [value for each, value in inputs + chosen if each == name] for name, _ in inputs + chosen}


def use_the_project(admin, sample_files, traces):
    for name in ("a.csv", "b.csv"):
        admin.upload(name, (sample_files / name).read_bytes())
    wait_for(lambda: admin.can_map("a.csv") and admin.can_map("b.csv"))
    lines = (sample_files / "b.csv").read_bytes().splitlines()
    refuse_bad_files(admin, lines, traces)

    page = admin.post("/projects/1/mappings/", a=1, b=2).text
    assert admin.post("/mappings/1/", confirm="quality", **form_of(page)).url.endswith("/quality/")
    wait_for(lambda: "/mappings/1/missing/" in admin.get("/mappings/1/quality/").text)
    admin.await_links(admin.start_run())

    name = next(line.split(b",")[1].decode() for line in lines if names_in(line.split(b",")[1], sample_files))
    found = admin.post("/runs/1/pairs/", text=name)
    assert names_in(found.text, sample_files)
    pair = re.search(r"/runs/1/pairs/\d+/\d+/", found.text)[0]
    traces.urls += [found.url, admin.post(pair, label="match", note=name).url]
    admin.review(1, "match")
    admin.post("/runs/1/exports/", contents="linked", format="csv", identifying_a="name")
    wait_for(lambda: names_in(admin.get("/exports/1/download/").text, sample_files))
    traces.secrets.append(admin.post("/projects/1/encoding/", key="").text.strip())


@pytest.fixture(scope="module")
def traces(sample_files, service_database, tmp_path_factory):
    home, usual = tmp_path_factory.mktemp("served"), os.umask(0)
    home.chmod(0o777)
    with Service(home, "serve", "--port", "0", **service_database) as service:
        os.umask(usual)
        traces = Traces(home, [PASSWORD, (home / "secret.key").read_text()])
        monitor(home, traces)
        admin = Person(service.url, "admin", first := service.logins["admin"])
        admin.post("/password/", old_password=first, new_password1=PASSWORD, new_password2=PASSWORD)
        admin.post("/projects/new/", name="Study")
        added = admin.post("/projects/1/members/", username="ana", role="reviewer").text
        traces.secrets += [re.search(r'id="password">([^<]+)', added)[1], *(c.value for c in admin.cookies)]
        use_the_project(admin, sample_files, traces)
        admin.post("/login/", username="ana", password=PASSWORD)
        traces.modes = {path: stat.S_IMODE(path.lstat().st_mode) for path in [home, *home.rglob("*")]}
        assert "have been deleted" in admin.post("/projects/1/delete/", confirmation="Study").text
        traces.left = b" ".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
        traces.log = service.output
    return traces


def test_no_name_or_secret_reaches_the_log_redis_an_error_or_a_url(traces, sample_files):
    assert b"linkage.jobs.work" in traces.redis
    assert "Traceback" not in traces.log
    for text in (traces.log, traces.redis.decode(), *traces.errors, *traces.urls):
        assert not names_in(text, sample_files)
    for text in (traces.log, traces.redis.decode(), *traces.urls):
        assert not [secret for secret in traces.secrets if secret in text]


def test_only_its_owner_can_read_the_data_folder_whatever_the_umask(traces):
    assert {"secret.key", "exports", "runs"} <= {path.name for path in traces.modes}
    assert {path: oct(mode) for path, mode in traces.modes.items() if mode & 0o077} == {}


def test_no_name_is_left_in_the_data_folder_once_the_project_is_deleted(traces, sample_files):
    assert not names_in(traces.left, sample_files)
    assert not list((traces.home / "projects").iterdir())


@pytest.fixture
def log():
    """What the real settings would write."""
    [handler] = [each for each in logging.root.handlers if each.name in settings.LOGGING["handlers"]]
    before = handler.setStream(written := io.StringIO())
    yield written
    handler.setStream(before)


def crash(*_):
    name = "quitéria zanzibar".upper()
    try:
        {}[name]
    except KeyError as error:
        raise ValueError(f"cannot parse {name}") from error


def test_a_crash_says_where_it_happened_but_not_what_it_read(manager, run, log, monkeypatch, settings):
    settings.JOBS = {"crash": f"{__name__}.crash"}
    job = jobs.claim(jobs.enqueue("crash", run.pk, run.project).pk)
    jobs.perform(job)
    monkeypatch.setattr(outcome, "current", crash)
    manager.raise_request_exception = False
    page = manager.get(reverse("linkage:run", args=[run.pk]))
    assert (job.state, page.status_code) == ("failed", 500)
    assert log.getvalue().count("in crash") == 2
    assert "ZANZIBAR" not in log.getvalue() + page.text + job.problem
