from typing import Any

from django.http import HttpRequest

from accuracy import changes, findings
from accuracy.findings import Depth
from linkage import jobs
from linkage.models import Run


def figures_context(request: HttpRequest, run: Run, depth: Depth = Depth.ACCURACY) -> dict[str, Any]:
    """The stored figures, and the job to show above them: one at work, or one that has just been refused.

    The visit that follows a job names it in `?updated`. After a refresh it starts no other, or the page
    would reload for as long as reviewers keep labelling.
    """
    change = changes.latest(run)
    shown = findings.stored(run, depth)
    followed = request.GET.get("updated")
    after_change = change is not None and followed == str(change.pk)
    job = None
    if change and (change.active or (after_change and change.problem)):
        job = change
    elif shown.stale and (followed is None or after_change):
        job = findings.ask_refresh(run, depth)
    elif shown.stale:
        job = jobs.latest(findings.REFRESH, run.pk)
    return {"run": run, "shown": shown, "job": job, "changing": bool(change and change.active)}
