"""Keeps a few child processes alive, and takes them along when it ends."""

import ctypes
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Self

from django.db import connections

WEB = "web"
STOP_SECONDS = 8
PR_SET_PDEATHSIG = 1


def fork(target: Callable[[], object]) -> BaseProcess:
    """Children are forked, so that they share the parent's imports instead of repeating them."""
    connections.close_all()
    child = multiprocessing.get_context("fork").Process(target=_as_child, args=[target])
    child.start()
    return child


def _as_child(target: Callable[[], object]) -> None:
    os.setpgrp()  # Ctrl+C reaches the parent alone, which stops its children in order.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    if sys.platform == "linux":  # A parent killed outright cannot stop them.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    target()


def stop(*children: BaseProcess) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()
        child.join()


def leave(_signal: int, _frame: FrameType | None) -> None:
    raise SystemExit(0)


class Supervisor:
    def __init__(self, listener: socket.socket | None = None) -> None:
        """Of the children, only the one named `WEB` keeps `listener` open."""
        self._listener = listener
        self._targets: dict[str, Callable[[], object]] = {}
        self._children: dict[str, BaseProcess] = {}

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, leave)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, leave)
        return self

    def __exit__(self, *_: object) -> None:
        """The first child started, which the others may need, is the last stopped."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        children = list(self._children.values())
        stop(*children[1:])
        stop(*children[:1])

    def start(self, name: str, target: Callable[[], object]) -> None:
        def run() -> None:
            if self._listener and name != WEB:
                self._listener.close()
            target()

        self._targets[name], self._children[name] = target, fork(run)
        print(f"Started {name} as process {self._children[name].pid}.", file=sys.stderr, flush=True)

    def revive(self) -> None:
        for name, child in self._children.items():
            if not child.is_alive():
                print(f"{name} ended with status {child.exitcode}.", file=sys.stderr)
                self.start(name, self._targets[name])
