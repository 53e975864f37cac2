"""`{% veil text %}`, for whatever may hold the names of a run's fields on a page that analysts see."""

from django import template

from linkage.pipeline.spec import Field
from linkage.services.field_titles import is_plain_header, stand_ins, veiled

register = template.Library()


@register.simple_tag(takes_context=True)
def veil(context: template.Context, text: str) -> str:
    if context.get("may_manage"):
        return text
    if "stand_ins" not in context.render_context:
        context.render_context["stand_ins"] = stand_ins(context["run"])
    return veiled(text, context.render_context["stand_ins"])


@register.simple_tag(takes_context=True)
def requirement(context: template.Context, field: Field) -> str:
    """Others than managers see only the headers that Pareia recognises, which cannot be anyone's record."""
    a, b = (
        column if context.get("may_manage") or is_plain_header(column) else "…"
        for column in (*field.a, *field.b)
    )
    return f"a.{a} {field.test} b.{b}"
