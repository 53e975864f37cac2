"""True links that no label can reveal, because the partner is never put before a reviewer.

This is the one part of the figures that rests on assumptions; docs/statistics.md states them.
"""

from accuracy.stats.frame import Flags, Frame
from accuracy.stats.intervals import Estimate, gamma_interval
from accuracy.stats.smoothing import STEP, Fit
from linkage.pipeline.results import BlockingLoss

BAND = 1000  # the lowest scores that are kept, from which those below are extrapolated


def unseen_partners(frame: Frame, shown: Flags, fit: Fit) -> Estimate:
    """Those that blocking hid, those that score too low to be kept, and rivals too unlikely to be shown."""
    summary = frame.run.summary
    blocked = hidden_by_blocking(frame.run.blocking_loss, **summary["recapture"])
    lowest = fit.expected_true()[fit.cells.step * STEP <= summary["floor"] + BAND].sum()
    rivals = frame.chance[~shown].sum() if summary["model"] else 0
    return blocked.plus(Estimate.of(lowest / 2, 0, 1.5 * lowest)).plus(Estimate.of(rivals, 0, 3 * rivals))


def hidden_by_blocking(loss: BlockingLoss, keys: int, links: list[int]) -> Estimate:
    """The larger of two estimates that both tend to fall short, so the range reaches well above it.

    `links[k]` counts the links whose records share exactly k of the blocking keys.
    """
    weight = loss.eligible / loss.searched if loss.searched else 1
    rescue = gamma_interval(loss.found * (weight - 1), loss.found * weight * (weight - 1), weight)
    value = max(float(rescue.value), recapture(keys, links) - links[0])
    return Estimate.of(
        value, max(value / 2, float(rescue.low)), max(3 * value, float(rescue.high), links[1] * (keys > 1))
    )


def recapture(keys: int, links: list[int]) -> float:
    """Links that share no key, taking each key as one attempt to capture a link.

    The improved Chao lower bound (Chiu, Wang, Walther and Chao, 2014), bias-corrected for small counts.
    """
    if keys < 2:
        return 0
    _, once, twice, thrice, four = links
    bound = (keys - 1) / keys * once * (once - 1) / (2 * (twice + 1))
    more, ratio = max(keys - 3, 0), thrice / (four + 1)
    return bound + more / (4 * keys) * ratio * max(once - more / (2 * (keys - 1)) * twice * ratio, 0)
