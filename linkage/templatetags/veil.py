"""`{% veil text %}`, for whatever may hold the names of a run's fields on a page that analysts see."""

from django import template

from linkage.services.field_titles import stand_ins, veiled

register = template.Library()


@register.simple_tag(takes_context=True)
def veil(context: template.Context, text: str) -> str:
    if context.get("may_manage"):
        return text
    if "stand_ins" not in context.render_context:
        context.render_context["stand_ins"] = stand_ins(context["run"])
    return veiled(text, context.render_context["stand_ins"])
