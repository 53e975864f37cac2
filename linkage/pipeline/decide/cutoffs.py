"""The `weighted` method's starting cutoffs, from the match model's probabilities."""

import numpy as np

from linkage.pipeline.shared.results import Array
from linkage.pipeline.spec import TOP_SCORE, Cutoffs

# Shares of the expected links: that lie below the lower cutoff when there is room; and that the model
# would have got right but may be given up to keep the dubious zone within its share of B.
_MISSED, _FORGONE, _DUBIOUS_SHARE = 0.0005, 0.003, 0.048
_AN_HOUR = 400  # No link is given up to shorten a queue of fewer pairs.
_WORTH_A_LOOK, SURE = 0.002, 0.9
_MIDDLE = 7500  # A few pairs cannot place the cutoffs, so they stay on either side of this.


def starting_cutoffs(score: Array, probability: Array, demoted: Array, count_b: float, floor: int) -> Cutoffs:
    """From each B record's best candidate.

    The upper cutoff is where nine pairs in ten become links, and the lower leaves almost no link below
    it. If that makes the dubious zone too large, the upper gives way, as far as one pair in two, and
    then the lower gives a little.
    """
    steps = np.arange(floor, 9501, 10)

    def below(weights: Array) -> Array:
        return np.concatenate([[0], np.bincount(score, weights, TOP_SCORE + 1).cumsum()])[steps]

    links, pairs, clear = below(probability), below(np.ones(len(score))), below(~demoted)
    gains, expected = below(np.maximum(2 * probability - 1, 0)), max(probability.sum(), 1)
    room = max(_DUBIOUS_SHARE * count_b, _AN_HOUR)
    idle, even, sure = (
        len(steps) - 1 - int(np.argmax((share * pairs - links)[::-1])) for share in (_WORTH_A_LOOK, 0.5, SURE)
    )
    strict = max(_last(links <= _MISSED * expected), idle)
    lenient = max(_last(gains <= _FORGONE * expected), strict)
    not_matched = clear + np.count_nonzero(demoted)
    if not_matched[even] - pairs[lenient] > 2 * room:  # Out of reach: give a link only for many pairs.
        lenient = int(np.clip(np.argmax(_WORTH_A_LOOK * 2 * pairs - gains), strict, lenient))
    upper = np.clip(_last(not_matched - pairs[strict] <= room), even, sure)
    lower = np.clip(np.count_nonzero(not_matched[upper] - pairs > room), strict, lenient)
    return Cutoffs(min(int(steps[min(lower, upper)]), _MIDDLE), max(int(steps[upper]), _MIDDLE))


def _last(holds: Array) -> int:
    """The last step at which a condition holds that, once false, stays false."""
    return int(np.count_nonzero(holds)) - 1
