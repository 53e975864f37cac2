"""The set-up of docs/deployment.md, read from that page."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.pareia.server.test_launcher import refusal
from tests.service import Service, wait_for
from tests.test_whole_loop import sign_in

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
FILES = {Path(path).name: text for path, text in re.findall(r"```\w+\n# (/etc/\S+)\n(.*?)```", PAGE, re.S)}
ENVIRONMENT = dict(line.split("=", 1) for line in FILES["pareia.env"].splitlines())


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


def test_the_deployment_check_is_clean(tmp_path):
    environment = ENVIRONMENT | {"PAREIA_HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "DEBUG"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert checked.stdout == "System check identified no issues (0 silenced).\n", checked.stderr


def test_every_variable_that_the_settings_read_is_described():
    code = "".join((ROOT / "pareia" / name).read_text() for name in ("web/settings.py", "server/home.py"))
    read = set(re.findall(r'environ\.get\("(\w+)"', code))
    assert "PAREIA_HOME" in read
    assert read <= set(re.findall(r"^\| `(\w+)` \|", PAGE, re.M))


@needs("systemd-analyze")
@pytest.mark.parametrize("unit", ["pareia.service", "pareia-worker@.service"])
def test_systemd_accepts_the_units(unit, tmp_path):
    path = tmp_path / unit.replace("@", "@gpu")
    path.write_text(FILES[unit].replace("/opt/pareia/.venv/bin/pareia", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert verified.returncode == 0 and path.name not in verified.stderr, verified.stderr


def test_a_new_database_is_not_given_the_folders_of_another(tmp_path, service_database):
    (tmp_path / "projects/1/runs/1").mkdir(parents=True)
    assert "Check DATABASE_URL" in refusal(Service(tmp_path, "serve", "--port", "0", **service_database))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def nginx(folder, port, upstream):
    folder.mkdir()
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pareia -keyout key.pem -out fullchain.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    site = FILES["pareia.conf"].replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("/etc/ssl/pareia", str(folder)).replace(":8000;", f":{upstream};")
    scratch = "".join(
        f"{kind}_temp_path scratch;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    alone = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {scratch}\n{site}}}")
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            yield
        finally:
            process.terminate()


def test_a_proxy_that_is_not_an_address_is_refused(tmp_path):
    assert "PAREIA_PROXY must be" in refusal(Service(tmp_path, "serve", "--port", "0", PAREIA_PROXY="nginx"))


def try_password(port, source, password, claimed):
    """The status of a sign-in as admin through the proxy, from one of this machine's loopback addresses."""
    token, unchecked = "a" * 32, ssl.create_default_context()
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE  # the test's own certificate
    headers = {
        "Content-Type": "application/x-www-form-urlencoded",
        "Cookie": f"csrftoken={token}",
        "X-CSRFToken": token,
        "Origin": f"https://127.0.0.1:{port}",
        "X-Forwarded-For": claimed,
    }
    with closing(HTTPSConnection("127.0.0.1", port, source_address=(source, 0), context=unchecked)) as server:
        server.request("POST", "/login/", urlencode({"username": "admin", "password": password}), headers)
        return server.getresponse().status


@needs("nginx", "openssl")
@pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")
def test_the_proxy_tells_who_sent_a_wrong_password_whatever_they_claim(tmp_path):
    public, private = free_port(), free_port()
    environment = {"PAREIA_URL": f"https://127.0.0.1:{public}", "PAREIA_PROXY": ENVIRONMENT["PAREIA_PROXY"]}
    with (
        Service(tmp_path / "home", "serve", "--port", str(private), **environment) as service,
        nginx(tmp_path / "nginx", public, private),
    ):
        password = service.logins["admin"]
        tries = [try_password(public, "127.0.0.2", "wrong", f"127.0.0.{3 + n}") for n in range(5)]
        assert tries == [200] * 4 + [429]
        assert try_password(public, "127.0.0.2", password, "127.0.0.3") == 429
        assert try_password(public, "127.0.0.3", password, "127.0.0.2") == 302


@needs("nginx", "openssl")
def test_a_server_and_a_gpu_worker_behind_the_proxy(tmp_path, new_page, sample_files):
    home, public, private = tmp_path / "home", free_port(), free_port()
    url = f"https://127.0.0.1:{public}"
    driver = tmp_path / "nvidia-smi"  # stands in for the driver's tool, on the worker's host alone
    driver.write_text("#!/bin/sh\necho 'Imagined GPU, 1024 MiB'\n")
    driver.chmod(0o700)
    with (
        Service(home, "serve", "--port", str(private), PAREIA_URL=url) as service,
        Service(home, "worker", "--queue", "gpu", PATH=f"{tmp_path}:{os.environ['PATH']}"),
        nginx(tmp_path / "nginx", public, private),
    ):
        page = new_page(url, ignore_https_errors=True)
        page.set_default_timeout(120_000)
        assert "max-age=31536000" in page.goto("/").headers["strict-transport-security"]
        sign_in(page, "admin", service.logins["admin"])
        assert {cookie["name"] for cookie in page.context.cookies() if cookie["secure"]} == {
            "csrftoken",
            "sessionid",
        }

        page.goto("/projects/new/")
        page.get_by_label("Name").fill("Study")
        page.keyboard.press("Enter")
        header, rows = (sample_files / "a.csv").read_bytes().split(b"\n", 1)
        (large := tmp_path / "large.csv").write_bytes(header + b"\n" + rows * 20)  # past nginx's usual limit
        page.set_input_files("#upload input[type=file]", large)
        expect(page.locator("#files")).to_contain_text("40,000", timeout=120_000)

        wait_for(lambda: page.goto("/status/") and page.locator("#workers tbody tr").count() == 4)
        expect(page.locator("#gpus")).to_contain_text("Imagined GPU, 1024 MiB")
