import subprocess
import sys

import pytest

from compute import DeviceError, backend_of, choose_devices


def run(code, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_cpu_gives_one_device_per_thread():
    devices = choose_devices("cpu", threads=3)
    assert [device.name for device in devices] == ["CPU 0", "CPU 1", "CPU 2"]
    assert backend_of(devices) == "cpu"


@pytest.mark.parametrize("backend", ["cuda", "hybrid"])
def test_asking_for_a_missing_gpu_is_an_error(monkeypatch, backend):
    result = run(f"import compute; compute.choose_devices({backend!r})", monkeypatch)
    assert f"{DeviceError.__name__}: No GPU can be used" in result.stderr


def test_auto_says_that_it_chose_the_cpu(monkeypatch):
    result = run("from compute import *; print(backend_of(choose_devices('auto')))", monkeypatch)
    assert result.stdout == "cpu\n"


def test_importing_touches_no_cuda(monkeypatch):
    result = run("import sys, compute; print('numba.cuda' in sys.modules)", monkeypatch)
    assert result.stdout == "False\n"
