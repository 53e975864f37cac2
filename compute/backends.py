"""Turns a backend's name into the devices of this machine."""

import ctypes
import sys
from typing import Any

import numba

from compute.cpu import CpuDevice
from compute.device import Device, DeviceError

BACKENDS = ("auto", "cpu", "cuda", "hybrid")

config: Any = numba.config  # Its settings are made at run time.


def choose_devices(backend: str = "auto", threads: int | None = None) -> list[Device]:
    """Every GPU, then one device per CPU thread. `auto` is `hybrid` if there is a GPU, else `cpu`.

    `threads` defaults to NUMBA_NUM_THREADS, which defaults to the cores that this process may use.
    """
    if backend not in BACKENDS:
        raise ValueError(f"The backend must be one of {', '.join(BACKENDS)}.")
    if threads is not None and threads < 1:
        raise ValueError("There must be at least one thread.")
    gpus: list[Device] = []
    if backend != "cpu":
        try:
            gpus = _gpus()
        except DeviceError:
            if backend != "auto":
                raise
    count = 0 if backend == "cuda" else threads or config.NUMBA_NUM_THREADS
    return [*gpus, *(CpuDevice(number) for number in range(count))]


def backend_of(devices: list[Device]) -> str:
    """`cpu`, `cuda` or `hybrid`: what `auto` chose."""
    gpus = sum(device.is_gpu for device in devices)
    return "cpu" if not gpus else "cuda" if gpus == len(devices) else "hybrid"


def _gpus() -> list[Device]:
    try:
        if not config.ENABLE_CUDASIM:
            # Fails at once on most machines, sparing them the slow import of Numba's CUDA target.
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise DeviceError("No GPU can be used: this machine has no NVIDIA driver.") from None
    try:
        from compute.gpu import find_gpus
    except ImportError as error:
        raise DeviceError(f"No GPU can be used: install pareia[cuda]. ({error})") from error
    return list(find_gpus())
