"""`--out` replaces only what Pareia wrote and nobody has changed. Commands name a finished run's damage."""

import os
import shutil
from itertools import cycle
from pathlib import Path
from zipfile import ZipFile

import pytest

from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.stored import open_run
from pareia.cli import main
from tests.damage import HARMS, cut, zero
from tests.linkage.pipeline.linked import link_rows, people, write_rows

RELEASED = Path(__file__).parents[3] / "formats/0.1.0.zip"
LINK = ["link", "a.csv", "b.csv", "--out", "run"]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in zip(("a.csv", "b.csv"), people(), strict=False):
        write_rows(tmp_path / name, rows)
    return tmp_path / "run"


@pytest.fixture(params=["today's", "released"])
def earlier(request, out, sample_run):
    """`out`, holding a finished run."""
    if request.param == "today's":
        return shutil.copytree(sample_run.folder, out)
    with ZipFile(RELEASED) as archive:
        archive.extractall(out.parent, [name for name in archive.namelist() if "/runs/1/" in name])
    for path in (out.parent / "home/projects/1/runs/1").rename(out).iterdir():
        os.utime(path, (1e9, 1e9))
    return out


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".crc32-" not in path.name)
    return {path: path.read_bytes() for path in files}


def assert_refused(out, name, capsys):
    before = contents(out)
    assert main(LINK) == 2
    printed = capsys.readouterr().err
    assert f"would replace {name}" in printed and "compare" not in printed
    assert contents(out) == before


@pytest.mark.parametrize(
    "names",
    [
        ["summary.json", "store/notes.txt"],
        ["store/b.arrow"],
        ["store"],
        ["links.csv"],
        ["dubious.csv/notes.txt"],
        ["spec.toml"],
        [".unfinished/notes.txt"],
    ],
)
def test_the_user_s_own_files_are_kept(out, names, capsys):
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text('{"format": 1}')
    assert_refused(out, names[0].partition("/")[0], capsys)


def test_an_untouched_run_is_replaced_and_other_files_stay(earlier):
    for name in ("notes.txt", "clusters.csv"):
        (earlier / name).write_text("mine")
    assert main(LINK) == main(LINK) == 0
    assert open_run(earlier).count_a == 600
    assert (earlier / "notes.txt").read_text() == (earlier / "clusters.csv").read_text() == "mine"
    assert len(list(earlier.glob(".*"))) == 4


EDITS = {
    "a label column": ("dubious.csv", lambda text: text.replace("\n", ",label\n", 1)),
    "a row deleted": ("links.csv", lambda text: "".join(text.splitlines(True)[:-1])),
    "a comment": ("spec.toml", lambda text: "# mine\n" + text),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_result_is_kept_whatever_its_time_says(earlier, edit, capsys):
    name, change = EDITS[edit]
    (earlier / name).write_text(change((earlier / name).read_text()))
    os.utime(earlier / name, (1e9, 1e9))
    assert_refused(earlier, name, capsys)
    assert_refused(earlier, name, capsys)
    (earlier / name).rename(earlier / "mine")
    assert main(LINK) == 0


def test_a_value_typed_over_is_kept(earlier, capsys):
    (earlier / "links.csv").write_text((earlier / "links.csv").read_text().replace("cutoff", "wrong!", 1))
    assert_refused(earlier, "links.csv", capsys)


def test_a_file_put_in_the_store_is_kept(earlier, capsys):
    (earlier / "store/notes.txt").write_text("mine")
    assert_refused(earlier, "store/notes.txt", capsys)


def test_labels_typed_while_the_run_goes_on_are_kept_and_so_is_the_work(tmp_path):
    a, b, _ = people()
    dubious = link_rows(tmp_path, a, b).folder / "dubious.csv"
    with pytest.raises(InputError, match=r"would replace dubious\.csv"):
        link_rows(tmp_path, a, b, progress=lambda now: now.stage == "model" and dubious.write_text("labels"))
    assert dubious.read_text() == "labels" and open_run(dubious.parent).count_a == 600
    assert list(dubious.parent.glob(".unfinished/found-*"))


def test_a_damaged_run_can_be_linked_again(out):
    assert main(LINK) == 0
    cut(out / "store/score.npy"), zero(out / "summary.json"), zero(out / "links.csv")
    assert main(LINK) == 0 and open_run(out).count_a == 600


def test_a_run_still_opens_after_its_spec_was_edited_for_the_next(out):
    assert main(LINK) == 0
    before = open_run(out).spec
    (out / "spec.toml").write_text("one_to_one = true")
    assert open_run(out).spec == before


def test_whichever_file_of_a_run_is_damaged_a_command_names_it(out, sample_run, sample_files, capsys):
    unused = {"effects.npy", "copies.npy", "equivalents.npy"}  # needed only with labels, and for a mart
    stored = [
        f"store/{path.name}"
        for path in (sample_run.folder / "store").glob("[!.]*")
        if path.name not in unused
    ]
    for name, harm in [*zip(sorted(stored), cycle(HARMS)), *(("summary.json", harm) for harm in HARMS)]:
        shutil.rmtree(out, ignore_errors=True)
        harm(shutil.copytree(sample_run.folder, out) / name)
        assert main(["assess", "run", "--truth", str(sample_files / "truth.csv")]) == 2, name
        assert f"run/{name} is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("harm", HARMS[:-1])
def test_a_damaged_sample_is_named(out, harm, capsys):
    assert main(LINK) == main(["sample", "run", "--size", "50", "--out", "pairs.csv"]) == 0
    harm(out / "sample.npz")
    assert main(["assess", "run", "--labels", "pairs.csv"]) == 2
    assert "sample.npz is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    "line", ["sample run --size 50 --out", "encode a.csv --spec run/spec.toml --key-file key --out"]
)
def test_other_commands_replace_their_own_output_but_no_other_file(out, line):
    assert main(LINK) == main(["key", "--out", "key"]) == 0
    before = Path("b.csv").read_bytes()
    assert main([*line.split(), "b.csv"]) == 2 and Path("b.csv").read_bytes() == before
    assert main([*line.split(), "made.csv"]) == main([*line.split(), "made.csv"]) == 0
