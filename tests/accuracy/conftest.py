import csv
from dataclasses import asdict, replace

import pytest

from linkage.models import Dataset, Run
from linkage.pipeline.encode.files import encode_file, make_key, shared_spec
from linkage.pipeline.run import link
from linkage.pipeline.spec import Spec, to_dict
from linkage.services import outcome
from linkage.signals import run_finished
from tests.accuracy.visitor import Visitor


@pytest.fixture
def visitor(run, run_jobs):
    return lambda client: Visitor(client, run, run_jobs)


@pytest.fixture
def boss(visitor, manager):
    return visitor(manager)


@pytest.fixture
def truth_file(sample_files):
    return sample_files / "truth.csv"


@pytest.fixture
def truth(run, truth_file):
    """The true pairs, as rows. A partner that is no candidate has row None."""
    records = [outcome.stored(run).all_records(side).to_pydict() for side in "ab"]
    row_a, row_b = (dict(zip(each["id"], each["row"], strict=True)) for each in records)
    with truth_file.open() as file:
        return {(row_a.get(pair["id_a"]), row_b[pair["id_b"]]) for pair in csv.DictReader(file)}


@pytest.fixture
def another_run(run, tmp_path):
    """The sample files, linked in another way."""

    def finish(*, dedupe=False, encoded=False, **options):
        files, spec = {"a": run.dataset_a, "b": run.dataset_b}, replace(run.asked, **options)
        if encoded:
            key = make_key().encode()
            for side, plain in files.items():
                encode_file(plain.open(), spec, side, key, path := tmp_path / f"{side}.pareia")
                files[side] = Dataset.objects.create(
                    project=run.project, name=path.name, path=path, encoded=True
                )
            spec = shared_spec(files["a"].for_engine(), files["b"].for_engine(), Spec())
        a, b = files["a"], None if dedupe else files["b"]
        other = Run.objects.create(project=run.project, dataset_a=a, dataset_b=b, spec=to_dict(spec))
        stored = link(a.for_engine(), b and b.for_engine(), spec, other.folder)
        vars(other).update(asdict(stored.cutoffs), state=Run.State.DONE)
        other.save()
        run_finished.send(Run, run=other)
        return other

    return finish
