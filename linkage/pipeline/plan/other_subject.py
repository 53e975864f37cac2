"""When two files share almost nobody, asks whether one of them holds the mothers of the other's people."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from linkage.pipeline.encode.files import Source
from linkage.pipeline.encode.spool import spool
from linkage.pipeline.errors import InputError, Message
from linkage.pipeline.guess.mapping import guess_spec
from linkage.pipeline.guess.subjects import names_mothers
from linkage.pipeline.kinds import own_name, traits_of
from linkage.pipeline.plan.alignment import sure_pairs
from linkage.pipeline.read import Table
from linkage.pipeline.spec import SIDES, Side, Spec

ALMOST_NONE = 0.01  # of the smaller file
TIMES_AS_MANY, FEWEST = 10, 20


def suggestions(
    sources: Sequence[Source], spec: Spec, matches: int, smaller: int, work: Path
) -> list[Message]:
    a, b = sources
    if spec.dedupe or spec.subject_a or spec.subject_b or matches >= ALMOST_NONE * smaller:
        return []
    if not isinstance(a, Table) or not isinstance(b, Table):
        return []
    for side, table in (("b", b), ("a", a)):
        if names_mothers(table.columns):
            with suppress(InputError), TemporaryDirectory(dir=work) as folder:
                other = guess_spec(a, b, **{f"subject_{side}": "mother"})
                found = _agreeing({"a": a, "b": b}, other, Path(folder)) if own_name(traits_of(other)) else 0
                if found >= max(TIMES_AS_MANY * matches, FEWEST):
                    return [
                        Message(
                            "Almost nobody is in both files, but about %(count)s mothers named in %(side)s "
                            "are in the other. To link them, choose the mother on the mapping page, "
                            "or add %(option)s.",
                            {
                                "count": f"{found:,}",
                                "side": side.upper(),
                                "option": f"--subject-{side} mother",
                            },
                        )
                    ]
    return []


def _agreeing(tables: dict[Side, Table], spec: Spec, folder: Path) -> int:
    """The records that agree exactly, beyond chance, as far as the samples show."""
    spools = [spool(tables[side], spec, side, folder, lambda: None, keep=False) for side in SIDES]
    a, b = (each.sample() for each in spools)
    beyond = len(sure_pairs(spec, a, b)[0]) - len(sure_pairs(spec, a, b, shift=1)[0])
    return round(beyond * spools[0].rows / len(a) * spools[1].rows / len(b))
