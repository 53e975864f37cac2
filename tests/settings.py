"""The real settings, in a throwaway data folder. Set DATABASE_URL to test on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["PAREIA_HOME"] = tempfile.mkdtemp(prefix="pareia-test-")
os.environ.pop("REDIS_URL", None)
atexit.register(shutil.rmtree, os.environ["PAREIA_HOME"], ignore_errors=True)

from pareia.web.settings import *  # noqa: E402, F403
from pareia.web.settings import DATABASES, HOME  # noqa: E402

REDIS_URL = None  # the `redis` fixture starts one
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["TEST"] = {
        "NAME": str(HOME / "test.sqlite3")
    }  # a file, so that threads can share it
