from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_noop
from django.views.decorators.http import require_POST

from linkage import access, audit, jobs
from linkage.models import Job


def progress(request: HttpRequest, job_id: int) -> HttpResponse:
    job = access.load(request, Job, job_id, access.ANALYSTS)
    if not job.active:
        return HttpResponse(status=204)
    return render(request, "linkage/job_progress.html", {"job": job})


@require_POST
def cancel(request: HttpRequest, job_id: int) -> HttpResponse:
    job, user = access.load(request, Job, job_id, access.ANALYSTS), access.user(request)
    if job.user is None:  # Pareia's own follow-up work, which other pages count on
        raise PermissionDenied
    if job.user != user:
        access.require(user, job.project, access.MANAGERS)
    jobs.cancel(job)
    audit.record(user, job.project, gettext_noop("Cancelled job %(job)s"), job=job.pk, task=str(job))
    back = request.POST.get("next", "")
    local = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return redirect(back if local else job.project)
