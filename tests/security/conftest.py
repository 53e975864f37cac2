import os
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.security.furnished import furnish


@pytest.fixture
def ours(home, sample_files, sample_run, run_jobs):
    return furnish("alpha", sample_files, sample_run, run_jobs)


@pytest.fixture
def theirs(ours, sample_files, sample_run, run_jobs):
    """Another project, with the very same files."""
    return furnish("omega", sample_files, sample_run, run_jobs)


@pytest.fixture(scope="module")
def service_database():
    """The environment that gives a real server an empty database, of the kind that these tests run on."""
    if "DATABASE_URL" not in os.environ:
        yield {}
        return
    import psycopg

    url, name = os.environ["DATABASE_URL"], f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield {"DATABASE_URL": urlsplit(url)._replace(path=name).geturl()}
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")
