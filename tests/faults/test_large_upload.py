import hashlib
import re
from pathlib import Path

from linkage.services.datasets import LARGE_FILE
from tests.faults.installation import family
from tests.service import wait_for

ROWS, MEGABYTE = 220_000, 1 << 20


def peak_memory(processes):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in processes)
    return sum(int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) << 10 for status in statuses)


def test_an_upload_of_over_200_mb_is_streamed_kept_whole_and_checked_on_the_long_queue(server, boss):
    content = b"id,name,note\n" + b"".join(b"%d,ANA SOUZA,%s\n" % (row, b"x" * 960) for row in range(ROWS))
    assert len(content) > max(LARGE_FILE, 200 * MEGABYTE)
    web = family(server.pid("web"))
    before = peak_memory(web)
    assert boss.upload("large.csv", content).status == 201
    assert peak_memory(web) - before < 50 * MEGABYTE

    wait_for(lambda: boss.can_map("large.csv"))
    [(path, *found)] = server.rows(
        "SELECT path, rows, sha256, queue FROM linkage_dataset JOIN linkage_job ON job_id = linkage_job.id "
        "WHERE name = 'large.csv'"
    )
    assert found == [ROWS, hashlib.sha256(content).hexdigest(), "long"]
    assert (server.home / path).read_bytes() == content and not list(server.home.glob("incoming/*.part"))
    (server.home / path).unlink()  # pytest keeps its folders
