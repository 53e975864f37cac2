"""Checks and times the cpu, cuda and hybrid backends from 1 to 20 million records.

    python -m benchmarks.devices [--millions 1 2 5 10 20] [--queries 100000] [--split 35/35/30]

It needs only NumPy and Numba (with numba-cuda for a GPU). A search is top 3 at 180 bits and cutoff 8800.
Its time includes the index and all transfers, but not compilation. The exit status is 1 if a check fails.
"""

import argparse
import sys
import time
from collections.abc import Sequence

import numpy as np

from benchmarks.filters import Filters, invented_people
from compute import Device, DeviceError, Hits, Weights, choose_devices
from compute.search import search_with

CUTOFF, TOP_K = 8800, 3
CHECKED_QUERIES = 10


def check(passed: bool, claim: str) -> None:
    if not passed:
        sys.exit(f"FAILED: {claim}")


def same(ours: Hits, theirs: Hits) -> bool:
    return all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in Hits._fields)


def check_against_numpy(hits: Hits, queries: Filters, targets: Filters) -> None:
    sizes = np.bitwise_count(targets).sum(axis=1, dtype=np.int64)
    for row, query in enumerate(queries[:CHECKED_QUERIES]):
        common = np.bitwise_count(targets & query).sum(axis=1, dtype=np.int64)
        scores = 20_000 * common // (sizes + int(np.bitwise_count(query).sum()))
        good = np.flatnonzero(scores >= CUTOFF)
        best, found = good[np.argsort(-scores[good], kind="stable")][:TOP_K], hits.query == row
        exact = np.array_equal(hits.target[found], best) and np.array_equal(hits.score[found], scores[best])
        check(exact, "the hits are those of plain NumPy")


def time_searches(
    backends: dict[str, list[Device]], queries: Filters, targets: Filters, split: Sequence[float] | None
) -> None:
    expected, slowest = None, 0.0
    for name, devices in backends.items():
        start = time.perf_counter()
        hits, shares = search_with(devices, queries, targets, CUTOFF, TOP_K, split if "/" in name else None)
        seconds = time.perf_counter() - start
        if expected is None:
            check_against_numpy(hits, queries, targets)
            expected, slowest = hits, seconds
        check(same(hits, expected), f"{name} finds the same hits as cpu")
        for share in shares:
            check(not share.failure, share.failure)
        pairs = len(queries) * len(targets)
        on_gpus = sum(share.units for share, device in zip(shares, devices, strict=True) if device.is_gpu)
        print(
            f"{len(targets):>12,} {name:>10} {seconds:9.3f} {pairs / seconds / 1e9:15.1f} "
            f"{slowest / seconds:8.1f} {on_gpus / pairs:8.0%} {len(hits.query):>9,}",
            flush=True,
        )


def check_other_searches(device: Device, cpu: Device, queries: Filters, targets: Filters) -> None:
    """Low cutoffs make many GPU threads update one query's hits at once."""
    for copies, cutoff, top_k in (1, 0, 1), (1, 7000, 40), (2, 8000, 3), (5, 8000, 3):
        filters = np.tile(queries[:1000], copies), np.tile(targets[:200_000], copies)
        agree = same(device.search(*filters, cutoff, top_k), cpu.search(*filters, cutoff, top_k))
        check(agree, f"{device.name} agrees with the CPU at {3 * copies} words, cutoff {cutoff}, top {top_k}")


def time_scorers(devices: list[Device], pairs: int) -> None:
    """Blocked pairs as a run has them: 7 parts of 128 bits, each query with random targets."""
    rng = np.random.default_rng(1)
    queries, targets = np.bitwise_and.reduce(rng.integers(2**64, size=(3, 2, 100_000, 7, 2), dtype=np.uint64))
    query_rows, target_rows = rng.integers(100_000, size=(2, pairs), dtype=np.int32)
    query_rows.sort()
    expected = None
    for device in devices:
        score = device.scorer(targets, Weights(np.arange(1, 8, dtype=np.int32), 10, (0, 1)))
        score(queries, query_rows[:1], target_rows[:1], 0)
        start = time.perf_counter()
        scores = score(queries, query_rows, target_rows, 1000)
        print(f"{device.name} scores a blocked pair in {(time.perf_counter() - start) / pairs * 1e9:.1f} ns.")
        expected = scores if expected is None else expected
        check(np.array_equal(scores, expected), f"{device.name} gives the same scores as the CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 2, 5, 10, 20])
    parser.add_argument("--queries", type=int, default=100_000)
    parser.add_argument("--pairs", type=int, default=4_000_000, help="blocked pairs to score")
    parser.add_argument("--split", help="also time this fixed split: each GPU, then the CPU")
    options = parser.parse_args()

    backends = {"cpu": choose_devices("cpu")}
    try:
        backends["cuda"] = choose_devices("cuda")
        backends["hybrid"] = backends["cuda"] + backends["cpu"]
        backends |= {options.split: backends["hybrid"]} if options.split else {}
    except DeviceError as error:
        print(f"{error} Only cpu is timed.")
    cpu, gpus = backends["cpu"][0], backends.get("cuda", [])
    print(f"{len(backends['cpu'])} CPU threads", *(gpu.name for gpu in gpus), sep=", ")

    queries, targets = invented_people(options.queries, round(max(options.millions) * 1e6))
    cpu.search(queries[:1], targets[:1], CUTOFF, TOP_K)
    for gpu in gpus:
        check_other_searches(gpu, cpu, queries, targets)
    if gpus:
        from compute.gpu import GpuDevice

        check_other_searches(
            GpuDevice(0, memory=4 << 20), cpu, queries, targets
        )  # Too little for the targets.
    time_scorers([cpu, *gpus], options.pairs)

    print("\n     records    backend   seconds  billion pairs/s  speedup  on GPUs      hits")
    split = options.split and [float(share) for share in options.split.split("/")]
    for millions in options.millions:
        time_searches(backends, queries, targets[: round(millions * 1e6)], split)
    print("\nAll checks passed.")


if __name__ == "__main__":
    main()
