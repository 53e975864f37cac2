"""How the apps above `linkage` hear of its work. A job may be repeated, so receivers must be idempotent."""

from django.dispatch import Signal

# Sent in the run's job with `run`, which has its results and cutoffs, just before it is shown as finished.
run_finished = Signal()
# Sent in a short job with `run`, after `outcome.set_cutoffs`.
cutoffs_changed = Signal()
# Sent with `run`, whose groups have been brought up to date.
regrouped = Signal()

# Sent with `job` inside the transaction that changes its state.
job_changed = Signal()
