"""Maps each source of an index on to its fields, which grow as sources come (docs/person-index.md)."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from linkage.pipeline.guess.columns import DATE_PARTS, NAME_PARTS
from linkage.pipeline.guess.mapping import guess_source, in_usual_order
from linkage.pipeline.kinds import kind_of
from linkage.pipeline.read import Table
from linkage.pipeline.spec import MOST_FIELDS, Field, Reading, SourceSpec, Spec

# A whole, its kind, and the parts that are joined into it once any source has only the whole.
_WHOLES = (
    ("name", "full_name", NAME_PARTS, None),
    ("birth_date", "date", DATE_PARTS, "ymd"),
    ("address", "address", ("house_number", "address"), None),
)
_GENERAL = ("text", "code", "category", "number", "date", "other_name", "alive_date", "requirement")


def mapped(spec: Spec, name: str, table: Table, like: SourceSpec | None) -> Spec:
    """With an entry for this source: its own if that fits, else that of a source `like` it, else a guess."""
    own, key = spec.source(name), spec.key_a if spec.key_a in table.columns else None
    if own and own.fields and own.columns <= set(table.columns):
        return spec
    if like:
        readings = tuple(replace(field, codes=()) for field in like.fields)
        return spec.with_source(replace(like, name=name, fields=readings, once=bool(own and own.once)))
    guessed = guess_source(table)
    fields = tuple(field for field in guessed.fields if field.a != (key,) and field.name not in spec.left_out)
    return merged(spec, name, replace(guessed, fields=fields, key_a=key, key_b=key))


def with_checks(spec: Spec, name: str, columns: Collection[str]) -> Spec:
    """The shared key, and each requirement, read their column in every source that has it."""
    source = spec.source(name) or SourceSpec(name)
    checks = {f.name: Reading(f.name, f.a) for f in spec.fields if f.test and set(f.a) <= set(columns)}
    fields = tuple((checks | {field.name: field for field in source.fields}).values())
    key = source.key or (spec.key_a if spec.key_a in columns else None)
    return spec.with_source(_within(replace(source, fields=fields, key=key), list(spec.fields)))


def merged(spec: Spec, name: str, own: Spec) -> Spec:
    """`own` reads the source alone. Its fields join the index's where they are about the same thing."""
    fields, renamed = list(spec.fields), list[Field]()
    for field in own.fields:
        taken = {each.name for each in renamed} | {each.name for each in own.fields}
        alike = [each for each in spec.fields if each.kind == field.kind and each.name not in taken]
        if all(each.name != field.name for each in fields):
            if len(alike) == 1 and (field.kind not in _GENERAL or field.name == "birth_date"):
                field = replace(field, name=alike[0].name)
            else:
                columns = field.a if field.test else (field.name,)
                fields.append(replace(field, a=columns, b=columns, layout_a=None, layout_b=None))
        renamed.append(field)
    old = spec.source(name)
    entry = replace(entry_of(name, replace(own, fields=tuple(renamed))), once=bool(old and old.once))
    sources = list({each.name: each for each in (*spec.sources, entry)}.values())
    for whole in _WHOLES:
        fields, sources = _joined(fields, sources, *whole)
    return _fitted(spec, fields, sources)


def entry_of(name: str, spec: Spec) -> SourceSpec:
    readings = (
        Reading(field.name, field.a, field.layout_a, field.codes_a) for field in spec.fields if field.a
    )
    return SourceSpec(name, tuple(readings), spec.id_a, spec.key_a)


def _joined(
    fields: list[Field],
    sources: list[SourceSpec],
    whole: str,
    kind: str,
    parts: tuple[str, ...],
    layout: str | None,
) -> tuple[list[Field], list[SourceSpec]]:
    held, pieces = [{field.name for field in source.fields} for source in sources], set(parts) - {whole}
    if not any(whole in each and not each & pieces for each in held) or not any(
        each & pieces for each in held
    ):
        return fields, sources

    def readings(source: SourceSpec) -> Iterator[Reading]:
        own = {field.name: field for field in source.fields}
        yield from (field for name, field in own.items() if name not in (whole, *parts))
        if whole in own and whole not in parts:
            yield own[whole]
        elif columns := tuple(column for part in parts if part in own for column in own[part].columns):
            yield Reading(whole, columns, layout)

    kept = [replace(f, kind=kind) if f.name == whole else f for f in fields if f.name not in pieces]
    return kept, [replace(source, fields=tuple(readings(source))) for source in sources]


def _fitted(spec: Spec, fields: list[Field], sources: list[SourceSpec]) -> Spec:
    """Within the limit on fields. Those that most sources have stay, then those that the index has."""
    held = [field.name for source in sources for field in source.fields]
    best = sorted(fields, key=lambda field: (-held.count(field.name), field not in spec.fields))[:MOST_FIELDS]
    born = next((field for field in best if kind_of(field).key == "date"), None)
    fields = [
        replace(f, b=born.b) if born and f.kind == "age" else f for f in in_usual_order(fields) if f in best
    ]
    return replace(spec, fields=tuple(fields), sources=tuple(_within(source, fields) for source in sources))


def _within(source: SourceSpec, fields: list[Field]) -> SourceSpec:
    return replace(
        source, fields=tuple(each for f in fields for each in source.fields if each.name == f.name)
    )
