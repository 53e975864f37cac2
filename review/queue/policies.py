"""A project's review policy, and how many reviews it asks of each record."""

import zlib

from linkage.models import Project
from review.models import Policy


def policy_of(project: Project) -> Policy:
    """Unsaved, with the defaults, until a manager changes it."""
    saved = list(Policy.objects.raw("SELECT * FROM review_policy WHERE project_id = %s", [project.pk]))
    return saved[0] if saved else Policy(project=project)


def reviews_wanted(policy: Policy, record: int) -> int:
    """The overlap is picked by a hash of the record's number, so it is unrelated to score, and stable."""
    return policy.reviews + (zlib.crc32(b"%d" % record) % 100 < policy.overlap)


def mean_reviews(policy: Policy) -> float:
    return policy.reviews + policy.overlap / 100
