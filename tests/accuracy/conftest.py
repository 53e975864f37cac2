import csv

import pytest
from django.contrib.auth.models import User

from linkage import outcome
from linkage.models import Membership
from tests.accuracy.visitor import Visitor
from tests.review.conftest import finish_run, linked_folder, run, study  # noqa: F401


@pytest.fixture
def visitor(run):  # noqa: F811
    def make(role):
        user = User.objects.create(username=f"the-{role}")
        if role != "outsider":
            Membership.objects.create(project=run.project, user=user, role=role)
        return Visitor(user, run)

    return make


@pytest.fixture
def manager(visitor):
    return visitor("manager")


@pytest.fixture
def truth_file(run):  # noqa: F811
    return run.dataset_a.file.with_name("truth.csv")


@pytest.fixture
def truth(run, truth_file):  # noqa: F811
    """The true pairs, as rows. A partner that is no candidate has row None."""
    records = [outcome.stored(run).all_records(side).to_pydict() for side in "ab"]
    row_a, row_b = (dict(zip(each["id"], each["row"], strict=True)) for each in records)
    with truth_file.open() as file:
        return {(row_a.get(pair["id_a"]), row_b[pair["id_b"]]) for pair in csv.DictReader(file)}
