"""Joins groups of records, the surest joins first, on the evidence of all their members."""

from dataclasses import dataclass

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.model.classes import PEOPLE, RELATIVES
from linkage.pipeline.model.mixture import across
from linkage.pipeline.resolve.members import SPEAKERS, Belief, Members, Sides, Weighed
from linkage.pipeline.resolve.unions import connect
from linkage.pipeline.shared.groups import distinct
from linkage.pipeline.shared.results import Array

PATIENCE = 0.7  # A group waits rather than take a join whose log-odds are below this share of its best.
_SUREST = 1e12


@dataclass(frozen=True)
class Graph:
    """The candidates among a batch's records. Only groups that have one between them are weighed."""

    ends: Array  # [edges, 2]
    keyed: Array  # bool: a shared key settles it


@dataclass(frozen=True)
class Grouped:
    group: Array  # for each record, the first of its group
    probability: Array  # for each edge, that its two records are one person
    related: Array


@dataclass(frozen=True)
class Choices:
    """Each record against each group that it has a candidate in, its own less itself among them."""

    record: Array
    group: Array
    weighed: Weighed
    chance: Array

    def classes(self) -> Array:
        classes = self.weighed.classes.copy()
        classes[:, PEOPLE] *= self.chance[:, None]
        classes[:, RELATIVES] *= 1 - self.chance[:, None]
        return classes


def join(members: Members, graph: Graph, belief: Belief) -> Grouped:
    """Once the groups stand, a record that fits another as well, or its own no longer, is asked again."""
    rows, keyed = np.arange(len(members)), graph.ends[graph.keyed]
    grouped = Grouped(connect(len(rows), keyed)[0], np.ones(len(graph.ends)), np.zeros(len(graph.ends)))
    grouped = _rounds(members, graph, belief, grouped, wary=False)
    group, held = (
        grouped.group,
        _held(choices(members, graph, belief, grouped.group, lone=False), grouped.group),
    )
    held[keyed] = 1
    staying = (group[graph.ends[:, 0]] == group[graph.ends[:, 1]]) & (held[graph.ends] > 0.5).all(axis=1)
    surest = np.minimum(grouped.probability, held[graph.ends].min(axis=1))
    grouped = Grouped(connect(len(rows), graph.ends[staying])[0], surest, grouped.related)
    return _rounds(members, graph, belief, grouped, wary=True)


def choices(members: Members, graph: Graph, belief: Belief, group: Array, lone: bool = True) -> Choices:
    size, sources = len(members), len(belief.patterns.once)
    codes = distinct((graph.ends.astype(np.int64) * size + group[graph.ends[:, ::-1]]).ravel())
    codes = codes if lone else codes[np.bincount(group)[group[codes // size]] > 1]
    (record, other), sides = np.divmod(codes, size), members.sides(group, sources)
    alone, speakers = np.eye(sources, dtype=np.int32)[members.source], np.full((size, SPEAKERS), -1, np.int32)
    speakers[:, 0] = np.arange(size)
    # After the groups come the records alone, and then each record's group without it.
    sides = Sides(
        np.vstack([sides.speakers, speakers, sides.speakers[group]]),
        np.vstack([sides.tallies, alone, sides.tallies[group] - alone]),
        np.concatenate([sides.earlier, members.earlier, sides.earlier[group]]),
    )
    rest = np.where(other == group[record], 2 * size + record, other)
    weighed = members.weigh(belief, sides, size + record, rest)
    return Choices(record, other, weighed, weighed.odds / (1 + np.bincount(record, weighed.odds)[record]))


def _held(found: Choices, group: Array) -> Array:
    """For each record, the chance that it belongs in its group."""
    held, own = np.ones(len(group)), found.group == group[found.record]
    held[found.record[own]] = found.chance[own]
    return held


def _rounds(members: Members, graph: Graph, belief: Belief, start: Grouped, wary: bool) -> Grouped:
    """When `wary`, the groups that a smaller one could join are one another's rivals."""
    group, size = start.group.astype(np.int64), len(members)
    probability, related = start.probability.copy(), start.related.copy()
    odds, changed, edges = np.zeros(len(probability)), np.ones(size, bool), np.arange(len(probability))
    while True:
        ends = np.sort(group[graph.ends[edges]], axis=1)
        edges, ends = edges[(apart := ends[:, 0] != ends[:, 1])], ends[apart]
        stale = changed[ends].any(axis=1)
        codes, place = np.unique(ends[stale, 0] * size + ends[stale, 1], return_inverse=True)
        weighed = members.weigh(
            belief, members.sides(group, len(belief.patterns.once)), *np.divmod(codes, size)
        )
        odds[edges[stale]] = weighed.odds[place]
        related[edges[stale]] = (across(weighed.classes[:, RELATIVES]) / (1 + weighed.odds))[place]
        sizes, now = np.bincount(group, minlength=size), odds[edges]
        if wary:
            first = np.unique(ends[:, 0] * size + ends[:, 1], return_index=True)[1]
            total = np.bincount(ends[first].ravel(), now[first].repeat(2), size)
            smaller = sizes[ends] <= sizes[ends[:, ::-1]]
            now = now / (1 + np.maximum((total[ends] * smaller).max(axis=1, initial=0) - now, 0))
        likely = np.flatnonzero(now > 1)
        likely = likely[np.argsort(-now[likely], kind="stable")]
        into = _pair_off(frozen(ends[likely]), np.log(np.minimum(now[likely], _SUREST)), sizes)
        # A lone record's place is judged afterwards, against the whole of its group.
        lone = (sizes[ends] == 1).any(axis=1) & (into[ends[:, 0]] == into[ends[:, 1]]) & (not wary)
        probability[edges] = np.where(lone, 1, now / (1 + now))
        if not len(likely):
            return Grouped(connect(size, np.column_stack([np.arange(size), group]))[0], probability, related)
        group, changed = into[group], np.bincount(into, minlength=size) > 1


@kernel
def _pair_off(ends: Array, strength: Array, sizes: Array) -> Array:
    """The group that each goes into. One that is large may take several small ones at once."""
    into, best, room = np.arange(len(sizes)), np.zeros(len(sizes)), sizes // 2
    taking = np.zeros(len(sizes), np.bool_)
    for edge in range(len(ends)):
        one, other = ends[edge]
        best[one], best[other] = max(best[one], strength[edge]), max(best[other], strength[edge])
        small, large = (other, one) if sizes[other] <= sizes[one] else (one, other)
        free = into[small] == small and into[large] == large and not taking[small]
        content = strength[edge] >= PATIENCE * max(best[one], best[other])
        if free and content and (not taking[large] or room[large] >= sizes[small]):
            into[small], taking[large] = large, True
            room[large] -= sizes[small]
    return into
