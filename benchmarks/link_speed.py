"""Time and peak memory of `pareia link` as a whole process, beside Splink's.

    python -m benchmarks.link_speed FOLDER ... [--splink PYTHON] [--repeats N]

The tools take turns, and each one's median is shown. Link something first, so that Numba's cache is warm.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.jobs import Job, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--splink", type=Path, metavar="PYTHON", help="an interpreter that has Splink")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| input | tool | seconds | peak GB | errors |\n|---|---|---|---|---|")
    for job in map(Job, options.folders):
        with tempfile.TemporaryDirectory() as name:
            ours, theirs = Path(name) / "run" / "links.csv", Path(name) / "splink.csv"
            tools = {"Pareia": (job.command(ours.parent), ours)}
            if options.splink:
                tools["Splink"] = job.splink(options.splink, theirs), theirs
            rounds = [[timed(command) for command, _ in tools.values()] for _ in range(options.repeats)]
            for (tool, (_, links)), runs in zip(tools.items(), zip(*rounds, strict=True), strict=True):
                seconds, memory = median(run[0] for run in runs), max(run[1] for run in runs)
                errors = sum(job.errors(links)[:2])
                print(
                    f"| {job.folder.name} | {tool} | {seconds:.1f} | {memory:.2f} | {errors:,} |", flush=True
                )


if __name__ == "__main__":
    main()
