"""True links that no label can reveal, because the partner is never put before a reviewer."""

import numpy as np

from accuracy.stats.frame import Flags, Frame
from accuracy.stats.intervals import Estimate, gamma_interval


def unseen_partners(frame: Frame, shown: Flags, missed_shown: Estimate) -> Estimate:
    loss = frame.run.blocking_loss
    weight = np.float64(loss.eligible / max(loss.searched, 1))
    return gamma_interval(loss.found * (weight - 1), loss.found * weight * (weight - 1), weight)
