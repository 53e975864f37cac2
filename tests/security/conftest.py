import pytest

from tests.security.furnished import furnish


@pytest.fixture
def ours(home, sample_files, sample_run, run_jobs):
    return furnish("alpha", sample_files, sample_run, run_jobs)


@pytest.fixture
def theirs(ours, sample_files, sample_run, run_jobs):
    """Another project, with the very same files."""
    return furnish("omega", sample_files, sample_run, run_jobs)
