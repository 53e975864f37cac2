"""A project's review policy, and how many reviews it asks of each pair."""

import zlib

from linkage.models import Project
from review.models import Policy


def policy_of(project: Project) -> Policy:
    """Unsaved, with the defaults, until a manager changes it."""
    return Policy.objects.filter(project=project).first() or Policy(project=project)


def reviews_wanted(policy: Policy, row_a: int, row_b: int) -> int:
    """The overlap is picked by a hash of the rows, so it is unrelated to score and stable across runs."""
    return policy.reviews + (zlib.crc32(b"%d %d" % (row_a, row_b)) % 100 < policy.overlap)


def mean_reviews(policy: Policy) -> float:
    return policy.reviews + policy.overlap / 100
