"""The sample project: invented people, and an account for each role."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import transaction

from linkage import jobs
from linkage.models import Dataset, Job, Project, Role, Run
from linkage.pipeline.errors import InputError
from linkage.pipeline.synthetic import write_people, write_sources
from linkage.services import accounts, datasets, index, mappings, members, projects, runs

ROLES = {
    "manager": Role.MANAGER,
    "reviewer1": Role.REVIEWER,
    "reviewer2": Role.REVIEWER,
    "analyst": Role.ANALYST,
}
NAME = "Sample project"
COUNT_A, COUNT_B = 20_000, 5_000
PEOPLE = 5_000  # in the index
PREPARE = "prepare-demo"


def folder() -> Path:
    return settings.HOME / "sample"


@transaction.atomic
def make_accounts() -> dict[str, str]:
    """Each start gives new passwords. The manager is also the administrator."""
    _, first_time = Group.objects.get_or_create(name="demo")
    if first_time and User.objects.exists():
        raise InputError("This installation has real accounts. Give the demo a PAREIA_HOME of its own.")
    logins = {}
    for name, role in ROLES.items():
        admin = role == Role.MANAGER
        user, _ = User.objects.get_or_create(
            username=name, defaults={"is_staff": admin, "is_superuser": admin}
        )
        logins[name] = accounts.new_password(user, temporary=False)
    return logins


@transaction.atomic
def make_project() -> Project:
    if project := Project.objects.filter(name=NAME).first():
        return project
    manager = User.objects.get(username="manager")
    project = projects.create(manager, NAME, "Invented people, with families and typing errors.")
    for name, role in ROLES.items():
        members.enrol(project, User.objects.get(username=name), role)
    jobs.enqueue(PREPARE, project.pk, project, user=manager)
    return project


def prepare(job: Job) -> None:
    """What a manager would do: link two files by the guessed mapping, and build an index of three others."""
    manager = User.objects.get(username="manager")
    folder().mkdir(exist_ok=True)
    write_people(folder(), COUNT_A, COUNT_B)
    paths = [
        (folder() / old).replace(folder() / new)
        for old, new in [("a.csv", "cohort.csv"), ("b.csv", "events.csv")]
    ]
    sources = [folder() / f"{name}.csv" for name in write_sources(folder(), PEOPLE)]
    with transaction.atomic():
        files = [_upload(manager, job.project, path) for path in sources]
        a, b = (_upload(manager, job.project, path) for path in paths)
        mapping = mappings.start(manager, a, b)[0]
        mappings.confirm(manager, mapping, mapping.asked)
        runs.start(manager, mapping, mapping.asked)
        index.add(manager, job.project, files, after=0)


def _upload(manager: User, project: Project, path: Path) -> Dataset:
    with path.open("rb") as file:
        dataset = datasets.receive(manager, project, path.name, file.read, path.stat().st_size)
    # No worker can see the file's check until the transaction ends, so it is done here.
    if dataset.job and (check := jobs.claim(dataset.job.pk)):
        jobs.perform(check)
    dataset.refresh_from_db()
    return dataset


def announcer(project: Project) -> Callable[[], None]:
    """Returns a function that prints the state of the sample run when it has changed."""
    news = {
        Run.State.RUNNING: "A worker is linking the sample. A machine's first run also compiles the kernels.",
        Run.State.DONE: "The sample is linked.",
    }

    def announce() -> None:
        run = project.runs.last()
        if run and (line := news.pop(Run.State(run.state), None)):
            print(line, flush=True)

    return announce
