"""A project's review policy, and how many reviews it asks of each record."""

import zlib

from linkage.models import Project
from review.models import Policy


def policy_of(project: Project) -> Policy:
    """Unsaved, with the defaults, until a manager changes it."""
    return Policy.objects.filter(project=project).first() or Policy(project=project)


def reviews_wanted(policy: Policy, record: int) -> int:
    """The overlap is picked by a hash of the record's number, so it is unrelated to score, and stable."""
    return policy.reviews + (zlib.crc32(b"%d" % record) % 100 < policy.overlap)


def mean_reviews(policy: Policy) -> float:
    return policy.reviews + policy.overlap / 100
