import subprocess
import sys

BARE_HOST = """
import runpy, sys
sys.modules.update(dict.fromkeys(["pyarrow", "polars", "django", "scipy", "sklearn", "linkage"]))
runpy.run_module("benchmarks.devices", run_name="__main__")
"""


def test_the_device_benchmark_checks_every_backend_with_only_numpy_and_numba(monkeypatch):
    monkeypatch.setenv("NUMBA_ENABLE_CUDASIM", "1")
    options = ["--millions", "0.00002", "--queries", "4", "--pairs", "20", "--split", "50/50"]
    output = subprocess.check_output([sys.executable, "-c", BARE_HOST, *options], text=True)
    assert [line.split()[1] for line in output.splitlines()[-6:-2]] == ["cpu", "cuda", "hybrid", "50/50"]
    assert output.endswith("All checks passed.\n")
