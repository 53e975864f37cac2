"""What pages of `linkage`, which may not import this app, show of its work."""

from django import template
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from linkage.models import AuditEntry, Run
from review.queue.progress import work_of
from review.verdicts.places import queue_of

register = template.Library()


@register.simple_tag
def inherited_by(run: Run) -> dict[str, int]:
    return dict((queue := queue_of(run)).inherited, changed=work_of(queue).changed)


@register.filter
def with_links(entry: AuditEntry) -> SafeString:
    """An audit entry, in which each pair leads to its page."""

    def link(text: str, row_a: int, row_b: int) -> str:
        address = reverse("review:pair", args=[entry.details["run"], row_a, row_b])
        return format_html('<a class="nowrap" href="{}">{}</a>', address, text)

    return mark_safe(entry.described(escape, link))
