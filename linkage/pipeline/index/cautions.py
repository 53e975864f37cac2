"""What the maker of an index or a deduplication should be told, though the run can go on."""

from linkage.pipeline.decide.precedence import upheld
from linkage.pipeline.errors import Message
from linkage.pipeline.kinds import graded_fields
from linkage.pipeline.shared.results import Labels
from linkage.pipeline.spec import Method, Spec


def cautions(spec: Spec, labels: Labels) -> list[Message]:
    graded, told = {field.name for field in graded_fields(spec)}, []
    held = {source.name: graded & {field.name for field in source.fields} for source in spec.sources}
    for name, own in held.items() if len(held) > 1 else ():
        if own and not any(own & theirs for other, theirs in held.items() if other != name):
            told.append(Message("%(source)s shares no field with the other sources.", {"source": name}))
    if spec.method is Method.FULL and len(set(map(frozenset, held.values()))) > 1:
        told.append(
            Message(
                "The sources have different fields. The full method takes a missing field for a difference, "
                "so it will miss many joins."
            )
        )
    if dropped := int((~upheld(labels, spec)).sum()):
        told.append(
            Message(
                "Labels that contradict others through a chain of matches were not applied: %(count)s.",
                {"count": f"{dropped:,}"},
            )
        )
    return told
