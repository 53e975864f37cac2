"""A manager's changes to how a project is reviewed."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Min, Q
from django.utils.translation import gettext_noop

from linkage import access, audit
from linkage.models import Run
from review.desk import context
from review.models import Policy, Queue, SourcePair
from review.queue import tasks
from review.queue.policies import policy_of, reviews_wanted
from review.verdicts import State, tally
from review.verdicts.places import CHUNK, locked


def change_policy(user: User, policy: Policy) -> None:
    """Pairs that still await review follow the new numbers. Settled pairs are not opened again."""
    access.require(user, policy.project, access.MANAGERS)
    with transaction.atomic():
        policy.project.lock()
        policy.pk = policy_of(policy.project).pk  # Another request may just have saved the first.
        policy.save()
    for sources in SourcePair.objects.filter(project=policy.project):
        with locked(sources):
            _ask_for_reviews(sources, policy)
        for queue in sources.queues.select_related("run", "sources"):
            unfinished = queue.tasks.filter(state__in=tasks.UNFINISHED).values_list("row_b", flat=True)
            tasks.follow_in_chunks(queue, policy, {row_b: {} for row_b in unfinished})
    details = {name: getattr(policy, name) for name in ("reviews", "overlap", "lease_minutes", "masked")}
    audit.record(user, policy.project, gettext_noop("Changed the review settings"), **details)


def _ask_for_reviews(sources: SourcePair, policy: Policy) -> None:
    """A pair whose reviewers agreed may also want fewer, for when its records change."""
    pairs, due = sources.pairs.filter(Q(state=State.OPEN) | Q(split=False, wanted__gt=policy.reviews)), []
    for pair in pairs.annotate(record=Min("marks__vote__case__record")):
        if (wanted := reviews_wanted(policy, pair.record)) != pair.wanted:
            pair.wanted = wanted if pair.state == State.OPEN else min(wanted, pair.wanted)
            due.append(pair)
    for start in range(0, len(due), CHUNK):
        tally.recount(due[start : start + CHUNK])


def choose_context(user: User, queue: Queue, columns_a: list[str], columns_b: list[str]) -> None:
    access.require(user, queue.run.project, access.MANAGERS)
    sources, columns = queue.sources, (columns_b, columns_a) if queue.turned else (columns_a, columns_b)
    if (sources.context_a, sources.context_b) != columns:
        sources.context_a, sources.context_b = columns
        sources.save(update_fields=["context_a", "context_b"])
        action = gettext_noop("Changed the context columns that reviewers see")
        audit.record(user, queue.run.project, action, a=", ".join(columns_a), b=", ".join(columns_b))
    for other in sources.queues.filter(run__state=Run.State.DONE).select_related("run__project", "sources"):
        context.request(other)
