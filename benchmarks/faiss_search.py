"""Times `dice_search` beside FAISS's exhaustive Hamming search, top 3, on the same threads.

    pip install faiss-cpu
    python -m benchmarks.faiss_search [A.csv B.csv] [--queries 20000] [--targets 1000000]

Targets are the first records of A and queries the first of B; without files, the demo's generator makes
them. Both times include building the index, and neither includes compilation.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import faiss  # type: ignore[import-not-found,unused-ignore]
import numpy as np
import pyarrow as pa

from benchmarks.filters import Filters, bigram_filters
from compute import choose_devices, dice_search
from linkage.pipeline.clean.survey import records_of, survey
from linkage.pipeline.encode.records import encode
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.read import Table, open_table
from linkage.pipeline.shared.text import fold
from linkage.pipeline.spec import Method, Side, Spec
from linkage.pipeline.synthetic import write_people

TOP_K = 3
CUTOFFS = {180: 8800, 1024: 8000}


def filters_of(table: Table, spec: Spec, side: Side, count: int) -> dict[int, Filters]:
    """The `full` method's filters, and 1,024-bit ones that all fields share, with ten hashes a bigram."""
    records = pa.concat_batches(list(records_of(table, spec, side)))[:count]
    long = np.zeros((len(records), 16), np.uint64)
    for field in spec.fields:
        texts = np.array(fold(records[field.name]).cast(pa.binary()).to_pylist())
        long |= bigram_filters(texts, range(1024), 10, 16)
    return {180: encode(records, spec, survey(table, spec, side)).whole, 1024: long}


def time_faiss(queries: Filters, targets: Filters) -> float:
    start = time.perf_counter()
    index = faiss.IndexBinaryFlat(64 * targets.shape[1])
    index.add(targets.view(np.uint8))
    index.search(queries.view(np.uint8), TOP_K)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--queries", type=int, default=20_000)
    parser.add_argument("--targets", type=int, default=1_000_000)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        if not options.files:
            write_people(Path(folder), options.targets, options.queries)
        a, b = map(open_table, options.files or (Path(folder, "a.csv"), Path(folder, "b.csv")))
        spec = replace(guess_spec(a, b), method=Method.FULL)
        sides = filters_of(b, spec, "b", options.queries), filters_of(a, spec, "a", options.targets)

    threads = len(choose_devices("cpu"))
    faiss.omp_set_num_threads(threads)
    print(f"{len(sides[0][180]):,} queries, {len(sides[1][180]):,} targets, {threads} threads")
    print(" bits  bits set  cutoff     hits  Pareia s   FAISS s   ratio")
    for bits, cutoff in CUTOFFS.items():
        queries, targets = (side[bits] for side in sides)
        dice_search(queries[:1], targets[:1], cutoff, TOP_K)
        start = time.perf_counter()
        hits = dice_search(queries, targets, cutoff, TOP_K)
        ours = time.perf_counter() - start
        theirs = time_faiss(queries, targets)
        print(
            f"{bits:5} {np.bitwise_count(targets).sum() / len(targets):9.0f} {cutoff:7} {len(hits.query):8,} "
            f"{ours:9.2f} {theirs:9.2f} {theirs / ours:7.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
