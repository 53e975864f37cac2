"""A real `pareia serve`, `demo` or `worker`, in a process of its own."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def command(home, *arguments, **environment):
    """Run a `pareia` command to its end."""
    one = Service(home, *arguments, **environment)
    return subprocess.run(one.command, env=one.environment, capture_output=True, text=True, timeout=300)


class Service:
    """`with Service(home, "serve", "--port", "0") as service`. Keyword arguments are its environment."""

    def __init__(self, home, *arguments, **environment):
        ours = ("DJANGO_", "PAREIA_", "DATABASE_URL", "REDIS_URL")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.environment |= {"PAREIA_HOME": str(home), **environment}
        self.command = [sys.executable, "-m", "pareia", *arguments]

    def __enter__(self):
        self._log = tempfile.NamedTemporaryFile("a")
        self.process = subprocess.Popen(
            self.command, env=self.environment, stdout=self._log, stderr=self._log
        )
        try:
            self.wait_for("Ctrl\\+C")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        print(self.output)  # shown when the test fails
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def wait_for(self, pattern):
        def printed():
            assert self.process.poll() is None, self.output
            return re.search(pattern, self.output)

        return wait_for(printed, 300)

    @property
    def url(self):
        return re.search(r"Pareia is at (\S+)/", self.output)[1]

    @property
    def logins(self):
        found = re.findall(
            r"(\w+) +(?:with the temporary password )?((?:\w{4}-){3}\w{4})$", self.output, re.M
        )
        return dict(found)

    def pid(self, name):
        """The latest process of "redis", "web", "worker long-1", "worker short-1" and so on."""
        return int(re.findall(rf"Started {name} as process (\d+)", self.output)[-1])
