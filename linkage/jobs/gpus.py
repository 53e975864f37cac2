"""The GPUs of this host, asked of the driver's own tool: a process that has used CUDA cannot fork."""

import subprocess
from functools import cache

QUERY = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]


@cache
def installed() -> list[str]:
    """Such as "NVIDIA H100 80GB HBM3, 81559 MiB"."""
    try:
        answer = subprocess.run(QUERY, capture_output=True, text=True, check=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return []
    return answer.stdout.splitlines()
