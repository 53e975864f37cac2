"""A manager's changes to how a project is reviewed."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext_noop

from linkage import audit
from linkage.models import Run
from review import context
from review.models import FilePair, Pair, Policy, Queue, State
from review.pairs import locked
from review.policies import policy_of, reviews_wanted
from review.tally import tally


def change_policy(user: User, policy: Policy) -> None:
    """Pairs that still await review follow the new numbers. Settled pairs are not opened again."""
    with transaction.atomic():
        policy.project.lock()
        policy.pk = policy_of(policy.project).pk  # Another request may just have saved the first.
        policy.save()
    for files in FilePair.objects.filter(project=policy.project):
        with locked(files):
            pairs = list(files.pairs.filter(state=State.OPEN))
            for pair in pairs:
                pair.wanted = reviews_wanted(policy, pair.row_a, pair.row_b)
            Pair.objects.bulk_update(pairs, ["wanted"], batch_size=500)
            tally([pair for pair in pairs if pair.reviews])
    details = {name: getattr(policy, name) for name in ("reviews", "overlap", "lease_minutes", "masked")}
    audit.record(user, policy.project, gettext_noop("Changed the review settings"), **details)


def choose_context(user: User, queue: Queue, columns_a: list[str], columns_b: list[str]) -> None:
    files = queue.files
    if (files.context_a, files.context_b) != (columns_a, columns_b):
        files.context_a, files.context_b = columns_a, columns_b
        files.save(update_fields=["context_a", "context_b"])
        action = gettext_noop("Changed the context columns that reviewers see")
        audit.record(user, queue.run.project, action, a=", ".join(columns_a), b=", ".join(columns_b))
    for other in files.queues.filter(run__state=Run.State.DONE).select_related("run__project", "files"):
        context.request(other)
