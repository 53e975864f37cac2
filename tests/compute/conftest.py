from tests.compute.simulator import simulator  # noqa: F401
