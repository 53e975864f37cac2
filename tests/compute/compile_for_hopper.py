"""Compiles the CUDA kernels for sm_90, which needs no GPU, and prints what ptxas says of each as JSON.

It runs as a process of its own, because it replaces Numba's look-up of the current GPU.
"""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba.cuda.dispatcher
import nvidia.cuda_nvcc
from numba import cuda, int16, int32, int64, uint32, uint64

from compute.gpu_kernels import score_kernel, search_kernel

HOPPER = (9, 0)
PTXAS = Path(next(iter(nvidia.cuda_nvcc.__path__))) / "bin" / "ptxas"
SEARCH = (uint32[::1], int64, uint32[::1], int64[::1], int64, int64)
SCORE = (uint64[::1], int64, uint64[::1], int32[::1], int32[::1], int32[::1], int16[::1], *[int64] * 4)


def main(folder):
    numba.cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=HOPPER)
    kernels = {f"search-{words}": (search_kernel(words), SEARCH) for words in (3, 4, 16)}
    kernels |= {f"score-{p}x{w}": (score_kernel(p, w), SCORE) for p, w in ((7, 2), (1, 16))}
    reports = {}
    for name, (kernel, signature) in kernels.items():
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=HOPPER)
        source = folder / f"{name}.ptx"
        source.write_text(ptx)
        command = [PTXAS, "-v", "-arch=sm_90", source, "-o", source.with_suffix(".cubin")]
        reports[name] = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    print(json.dumps(reports))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
