"""True links that no label can reveal, because the partner is never put before a reviewer.

This is the one part of the figures that rests on assumptions; docs/statistics.md states them.
"""

from accuracy.stats.frame import Flags, Frame
from accuracy.stats.intervals import Estimate, gamma_interval
from accuracy.stats.smoothing import STEP, Fit
from linkage.pipeline.shared.results import BlockingLoss

BAND = 1000  # the lowest scores that are kept, from which those below are extrapolated


def unseen_partners(frame: Frame, shown: Flags, fit: Fit) -> Estimate:
    """Those that blocking hid, those that score too low to be kept, and rivals too unlikely to be shown."""
    summary = frame.run.summary
    blocked = hidden_by_blocking(frame.run.blocking_loss, **summary["recapture"])
    lowest = fit.expected_true()[fit.cells.step * STEP <= summary["floor"] + BAND].sum()
    rivals = frame.chance[~shown].sum() if summary["model"] else 0
    return blocked.plus(Estimate.of(lowest / 2, 0, 1.5 * lowest)).plus(Estimate.of(rivals, 0, 3 * rivals))


def hidden_by_blocking(loss: BlockingLoss, keys: int, links: list[int]) -> Estimate:
    """`links[k]` counts the links whose records share exactly k of the blocking keys.

    Chao's is a lower bound and the jackknife can overshoot, so the estimate lies midway. The rescue sample
    is a second lower bound: it sees only the hidden partners that are good enough to link.
    """
    weight = loss.eligible / loss.searched if loss.searched else 1
    rescue = gamma_interval(loss.found * (weight - 1), loss.found * weight * (weight - 1), weight)
    chao, jackknife = recapture(keys, links), links[1] * max(keys - 1, 0) / max(keys, 1)
    value = max((chao + jackknife) / 2 - links[0], float(rescue.value))
    low = max(min(chao - links[0], value) / 2, float(rescue.low))
    return Estimate.of(value, low, max(2 * value, float(rescue.high)))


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
