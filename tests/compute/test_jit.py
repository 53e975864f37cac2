import os
import subprocess
import sys
from pathlib import Path

import pytest

import compute

HELPER = """
from compute.jit import kernel
from enum import IntEnum
class Size(IntEnum):
    STEP = 1
UNUSED = 5
@kernel
def step(x):
    return x + Size.STEP.value
"""
MAIN = """
import sys
import numpy as np
import helper
from compute.jit import kernel, on_compile
@kernel
def twice(values):
    return helper.step(helper.step(values.argmax()))
with on_compile(lambda: print("compiling")):
    print(twice(np.array([0, 7])))
if "scipy.linalg" not in sys.modules:
    print("light")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)

    def run(helper, **environment):
        (tmp_path / "helper.py").write_text(helper)
        environment |= {"PYTHONPATH": str(Path(compute.__file__).parents[1])}
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(command, env=inherited | environment, text=True).split()

    return run


def test_a_kernel_is_compiled_again_only_when_code_that_it_uses_changes(run):
    assert run(HELPER)[:2] == ["compiling", "3"]
    assert run("\n\n" + HELPER.replace("UNUSED = 5", "UNUSED = 6")) == ["3", "light"]
    assert run(HELPER.replace("STEP = 1", "STEP = 10"))[:2] == ["compiling", "21"]
    assert run(HELPER.replace("x + Size.STEP.value", "x - Size.STEP.value"))[:2] == ["compiling", "-1"]


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert run(HELPER, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"))[1] == "3"
    assert not list(tmp_path.rglob("*.nbi"))
