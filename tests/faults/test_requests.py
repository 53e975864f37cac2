"""Requests that are cut short, or sent twice."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.faults.installation import family
from tests.person import token_in
from tests.service import wait_for


def begin_upload(person, content):
    """Returns the connection, with half of the file sent."""
    address = urlsplit(person.url)
    headers = {
        "Host": address.netloc,
        "Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in person.cookies),
        "X-CSRFToken": person.csrf,
        "X-File-Name": "dropped.csv",
        "Content-Type": "application/octet-stream",
        "Content-Length": len(content),
    }
    lines = [
        "POST /projects/1/files/upload/ HTTP/1.1",
        *(f"{name}: {text}" for name, text in headers.items()),
    ]
    connection = socket.create_connection((address.hostname, address.port))
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + content[: len(content) // 2])
    return connection


@pytest.fixture
def content(demo_data):
    header, rows = (demo_data.home / "sample/cohort.csv").read_bytes().split(b"\n", 1)
    return header + b"\n" + rows * 2


def test_a_dropped_upload_leaves_nothing_and_can_be_sent_again(server, boss, content):
    files = server.rows("SELECT path FROM linkage_dataset")
    with begin_upload(boss, content):
        [part] = wait_for(lambda: list(server.home.glob("incoming/*.part")))
        wait_for(lambda: part.stat().st_size)
    wait_for(lambda: not part.exists())
    assert server.rows("SELECT path FROM linkage_dataset") == files
    assert len(list(server.home.glob("projects/1/files/*"))) == len(files)

    assert boss.upload("whole.csv", content).status == 201
    wait_for(lambda: boss.can_map("whole.csv"))
    assert server.rows("SELECT rows FROM linkage_dataset WHERE name = 'whole.csv'") == [(40_000,)]


def test_an_upload_to_a_web_server_that_is_killed_adds_no_file(server, boss, content):
    with begin_upload(boss, content):
        [part] = wait_for(lambda: list(server.home.glob("incoming/*.part")))
        server.kill(*family(server.pid("web")))
    assert "dropped.csv" not in boss.get("/projects/1/").text
    os.utime(part, (0, 0))  # as if it had lain there for long
    assert boss.upload("next.csv", content).status == 201
    assert not part.exists()


def test_a_double_clicked_run_runs_once(server, boss, demo_data):
    with ThreadPoolExecutor(6) as clicks:
        [run] = set(clicks.map(boss.start_run, [token_in(boss.get("/mappings/1/run/"))] * 6))
    assert boss.await_links(run) == demo_data.links
    assert server.rows("SELECT id FROM linkage_run WHERE id > 2") == [(run,)]
    assert server.job_of(run) == ("done", 1)
    assert server.compared(run) == demo_data.shards
