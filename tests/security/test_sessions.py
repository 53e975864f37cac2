"""Signing in, and being signed out."""

import sys
import time
from datetime import timedelta
from ipaddress import ip_network

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from linkage.services import accounts, outcome
from pareia.server import workers
from pareia.server.supervisor import Supervisor
from review.verdicts import rulings

PASSWORD = "correct horse battery"


@pytest.fixture
def account(db):
    return User.objects.create_superuser("ana", password=PASSWORD)


def sign_in(password, name="ana", address="/login/", **headers):
    client = Client(headers=headers)
    client.answer = client.post(address, {"username": name, "password": password})
    return client


def is_signed_in(client):
    return client.get("/password/").status_code == 200


@pytest.fixture
def wait(monkeypatch):
    """wait(minutes=5) moves the clocks on."""

    def move(**span):
        later, seconds, now = timedelta(**span), time.time, timezone.now
        monkeypatch.setattr(time, "time", lambda: seconds() + later.total_seconds())
        monkeypatch.setattr(timezone, "now", lambda: now() + later)

    return move


@pytest.mark.parametrize("address", ["/login/", "/admin/login/"])
def test_five_wrong_passwords_lock_an_account_for_a_quarter_of_an_hour(account, address):
    for number, spelling in enumerate(["ana", " ana", "ana ", "ａna", "anａ"]):
        sign_in(f"guess number {number}", spelling, address, **{"X-Forwarded-For": f"192.0.2.{number}"})
    refused = sign_in(PASSWORD)
    assert refused.answer.status_code == 429
    assert not is_signed_in(refused)
    assert "guess number" not in str(list(AccessAttempt.objects.values()))

    User.objects.create_user("bia", password=PASSWORD)
    assert is_signed_in(sign_in(PASSWORD, "bia"))  # from the same address
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert is_signed_in(sign_in(PASSWORD))


def guess_from(peer, forwarded, password="a wrong guess"):
    client = Client(REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded})
    return client.post("/login/", {"username": "ana", "password": password}).status_code


@pytest.mark.parametrize(
    ("peer", "forwarded", "spared"),
    [
        ("127.0.0.1", "192.0.2.1", "192.0.2.2"),
        ("127.0.0.1", "198.51.100.{n}, 192.0.2.1", "192.0.2.1, 192.0.2.2"),  # a proxy that appends
        ("::ffff:127.0.0.1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"),
        ("127.0.0.1", "2001:db8:0:1::{n}", "2001:db8:0:2::1"),
        ("127.0.0.1", "nonsense {n}", "192.0.2.2"),
        ("192.0.2.1", "198.51.100.{n}", "198.51.100.1"),  # not through the proxy
    ],
)
def test_behind_a_named_proxy_only_the_sender_is_locked_out(account, settings, peer, forwarded, spared):
    settings.PROXIES = [ip_network("127.0.0.1")]
    assert [guess_from(peer, forwarded.format(n=n)) for n in range(5)] == [200] * 4 + [429]
    assert guess_from(peer, forwarded.format(n=9), PASSWORD) == 429
    assert guess_from("127.0.0.1", spared, PASSWORD) == 302


def test_signing_in_never_leads_to_another_site(account):
    assert sign_in(PASSWORD, address="/login/?next=https://elsewhere.example/").answer.url == "/"


def test_a_session_ends_after_an_idle_hour_and_with_the_browser(account, wait):
    client = sign_in(PASSWORD)
    cookie = client.cookies["sessionid"]
    assert (cookie["httponly"], cookie["samesite"], cookie["expires"]) == (True, "Lax", "")
    for _ in range(3):
        wait(minutes=50)
        assert is_signed_in(client)
    wait(minutes=61)
    assert not is_signed_in(client)


def test_a_session_that_is_never_idle_ends_after_twelve_hours(account, wait):
    client, states = sign_in(PASSWORD), []
    for _ in range(16):
        states.append(is_signed_in(client))
        wait(minutes=50)
    assert states == [True] * 15 + [False]
    assert not Session.objects.exists()


def test_the_server_forgets_an_expired_session_and_the_search_in_it(account, wait):
    sign_in(PASSWORD)
    wait(minutes=61)
    current = sign_in(PASSWORD)
    with pytest.raises(SystemExit):
        workers.watch(Supervisor(), also=sys.exit)
    assert Session.objects.get().pk == current.cookies["sessionid"].value


def test_an_unattended_desk_stops_keeping_its_session_alive(page_of, manager, run):
    waiting = outcome.stored(run).candidates
    pairs = zip(waiting.row_a.tolist(), waiting.row_b.tolist(), strict=True)
    rulings.overrule(manager.user, run, [rulings.Ruling(*pair, "non-match") for pair in pairs])
    page, deals = page_of(manager), []
    page.clock.install()
    page.goto(reverse("review:desk", args=[run.pk]))
    page.wait_for_selector("#desk[data-state=empty]")
    page.on("request", lambda request: deals.append(request.url))
    page.clock.fast_forward("11:00")
    page.clock.run_for("01:00")
    assert not deals
    page.mouse.move(10, 10)
    with page.expect_request("**/deal/"):
        page.clock.run_for("00:20")


def test_a_new_password_ends_the_old_sessions(account):
    client = sign_in(PASSWORD)
    assert is_signed_in(client)
    accounts.new_password(account)
    assert not is_signed_in(client)


@pytest.mark.parametrize("address", ["/login/", "/admin/login/"])
def test_a_temporary_password_opens_only_the_page_that_replaces_it(account, address):
    client = sign_in(accounts.new_password(account), address=address)
    for page in ("/", "/admin/", "/status/", "/projects/new/"):
        assert client.get(page).url == "/password/"


def test_a_form_from_another_site_is_refused(project, manager):
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = manager.cookies
    answer = forged.post(reverse("linkage:delete_project", args=[project.pk]), {"confirmation": project.name})
    assert answer.status_code == 403
    project.refresh_from_db()


def test_a_file_from_someone_who_is_not_signed_in_is_not_stored(db):
    answer = Client().post("/login/", {"file": SimpleUploadedFile("large.csv", b"x" * 3_000_000)})
    assert answer.wsgi_request.method == "POST"
    assert not answer.wsgi_request.FILES
