"""What each figure is called and counts, and what the manager should do next."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from accuracy.models import Version
from linkage.pipeline.spec import Spec
from linkage.services.field_titles import title_of


@dataclass(frozen=True)
class Described:
    key: str
    name: str
    meaning: str
    figure: dict[str, float | None]
    doubt: dict[str, float | None] | None


def figures(content: dict[str, Any]) -> list[Described]:
    texts = {
        "sensitivity": (_("Sensitivity"), _("True links, of all B records that have a partner in A")),
        "ppv": (_("PPV"), _("True links, of all links")),
        "specificity": (_("Specificity"), _("Left unlinked, of all B records with no partner")),
        "npv": (_("NPV"), _("With no partner, of all unlinked B records")),
        "f1": (_("F1"), _("The harmonic mean of sensitivity and PPV")),
    }
    if "people" in content:
        texts |= {
            "sensitivity": (_("Sensitivity"), _("Pairs in one group, of all pairs of one person's records")),
            "ppv": (_("PPV"), _("Pairs of one person's records, of all pairs in one group")),
            "people": (_("People"), _("With all their records together, and no stranger among them")),
        }
    doubts = content["doubts"] or {}
    return [
        Described(key, name, meaning, content[key], doubts.get(key)) for key, (name, meaning) in texts.items()
    ]


def alternatives(content: dict[str, Any]) -> list[tuple[str, int, int]]:
    """Cutoffs that one click tries out, as (name, lower, upper)."""
    zones = {
        _("Suggested"): content["suggested"] if content["suggested"]["basis"] != "unchanged" else None,
        _("Certified by the sample"): None if content["exact"] else content["certified"],
        _("Within the hours"): content["affordable"],
        _("Current"): content["current"],
    }
    single = {_("Youden"): content["youden"], _("Best F1"): content["best_f1"]}
    return [
        *((name, zone["lower"], zone["upper"]) for name, zone in zones.items() if zone),
        *((name, cutoff, cutoff) for name, cutoff in single.items() if cutoff is not None),
    ]


def next_step(content: dict[str, Any], version: Version) -> str:
    """One of: start, label, apply, draw, finish."""
    rounds, suggested, current = content["rounds"], content["suggested"], content["current"]
    differs = (suggested["lower"], suggested["upper"]) != (current["lower"], current["upper"])
    if content["exact"]:
        return "apply" if differs else "finish"
    if not rounds:
        return "start"
    if any(one["answered"] < one["records"] for one in rounds):
        return "label"
    if differs and version.rounds < len(rounds):
        return "apply"
    more = content["more_labels"]
    exhausted = all(stratum["inclusion_probability"] == 1 for stratum in content["strata"])
    return "finish" if exhausted or current["certified"] or (more and not more["worthwhile"]) else "draw"


def titled(breakdowns: list[dict[str, Any]], spec: Spec) -> list[dict[str, Any]]:
    templates = {
        "decade": _("%(name)s, by decade"),
        "state": _("%(name)s, by state code"),
        "gaps": _("Number of missing fields"),
    }

    def title(one: dict[str, Any]) -> str:
        name = one["name"] if one["by"] == "column" else title_of(one["name"], spec)
        return templates.get(one["by"], "%(name)s") % {"name": name}

    return [one | {"title": title(one)} for one in breakdowns]
