"""Groups a whole stack, in batches of records that have plausible candidates only among one another."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from compute.jit import frozen, kernel
from linkage.pipeline.decide.rank import doubted, settled
from linkage.pipeline.encode.stack import Stack
from linkage.pipeline.kinds import aspects_of
from linkage.pipeline.model.groups import Rates
from linkage.pipeline.model.judge import PLAUSIBLE, effects_of
from linkage.pipeline.model.patterns import Patterns
from linkage.pipeline.resolve.edges import Describer, Edges
from linkage.pipeline.resolve.forest import oriented
from linkage.pipeline.resolve.joining import Graph, join
from linkage.pipeline.resolve.learning import learn
from linkage.pipeline.resolve.members import Belief, Members
from linkage.pipeline.resolve.unions import connect
from linkage.pipeline.shared.groups import distinct
from linkage.pipeline.shared.progress import Tracker
from linkage.pipeline.shared.results import Array, Reason
from linkage.pipeline.shared.threads import ordered_map

BATCH_ROWS = 1 << 16  # A larger web of candidates is cut at its weakest.
LEARNT_ROWS = 40_000
# Unless there are few edges, a pair that is less likely than this brings no two records into one web.
HOPELESS, FEW_EDGES = 1e-3, 500_000
_SURE = 0.99


@dataclass(frozen=True)
class Records:
    """For each row of a stack."""

    stack: Stack
    ties: Array
    first: Array  # the row that was sought for it
    earlier: Array  # the person that the index had, or -1
    touched: Array  # bool: it is new, or has lost a candidate


def group(records: Records, edges: Edges, describer: Describer, track: Tracker) -> None:
    """Gives the edges near a touched record their direction, probability and reason, in place."""
    sought, batches = records.first == np.arange(len(records.first)), _Batches(records, edges, describer)
    live = np.flatnonzero((edges.strength > np.log(PLAUSIBLE)) | edges.keyed).astype(np.int32)
    live = live[sought[edges.row_b[live]] & sought[edges.row_a[live]]]
    merit = edges.strength[live] + np.float32(1000) * edges.keyed[live]
    live = live[strongest_first(merit, records.ties, edges.row_a[live], edges.row_b[live])]
    rows, own, weights = _sample(_webs(records, edges, live, live, LEARNT_ROWS // 40), sought, edges)
    order = np.argsort(records.ties[rows], kind="stable")
    belief = learn(*batches.load(rows[order], own), batches.prior(), weights[order])

    likely = (edges.probability[live] > HOPELESS) | edges.keyed[live] | (len(live) <= FEW_EDGES)
    webs = _webs(records, edges, live, live[likely], BATCH_ROWS)
    cut = webs.cut[webs.touched[edges.row_a[webs.cut]] | webs.touched[edges.row_b[webs.cut]]]
    cut = cut[(edges.probability[cut] > HOPELESS) & ~edges.keyed[cut]]
    edges.probability[cut], edges.rank[cut] = 0, 1
    edges.reason[cut] = np.maximum(edges.reason[cut], Reason.WEAK)
    live, count = (
        webs.edges[webs.touched[edges.row_b[webs.edges]]],
        webs.touched.sum() // (2 * BATCH_ROWS) + 1,
    )
    batch = (webs.lot[edges.row_b[live]].astype(np.int64) * count >> 32).astype(np.int16)
    live, bounds = live[np.argsort(batch, kind="stable")], np.cumsum([0, *np.bincount(batch)])
    some = (live[start:end] for start, end in pairwise(bounds) if end > start)
    for done, _ in enumerate(ordered_map(lambda own: batches.settle(own, belief), some), 1):
        track.advance(done / count)
    copies = np.flatnonzero((records.first[edges.row_b] == edges.row_a) & (edges.rank > 0))
    for start in range(0, len(copies), BATCH_ROWS):
        batches.settle_copies(copies[start : start + BATCH_ROWS], belief)


@dataclass(frozen=True)
class _Webs:
    edges: Array  # those within a web, the strongest first
    cut: Array
    lot: Array  # uint32, by row: random, and equal within a web
    touched: Array  # by row: some record of its web is


def _webs(records: Records, edges: Edges, live: Array, binding: Array, most: int) -> _Webs:
    web = connect(
        len(records.ties), np.column_stack([edges.row_a[binding], edges.row_b[binding]]), most=most
    )[0]
    inside, lot, touched = (
        web[edges.row_a[live]] == web[edges.row_b[live]],
        np.zeros(len(web), np.uint32),
        np.zeros(len(web), bool),
    )
    np.add.at(lot, web, records.ties.astype(np.uint32))
    touched[web[records.touched]] = True
    return _Webs(live[inside], live[~inside], lot[web], touched[web])


def _sample(webs: _Webs, sought: Array, edges: Edges) -> tuple[Array, Array, Array]:
    """Whole webs, as many touched records as others: the rows, their edges, and how many each stands for."""
    weights = np.zeros(len(sought), np.float32)
    strata = [
        rows
        for rows in (np.flatnonzero(sought & (webs.touched == each)) for each in (False, True))
        if len(rows)
    ]
    for rows in strata:
        last = min(LEARNT_ROWS // len(strata), len(rows)) - 1
        drawn = rows[webs.lot[rows] <= np.partition(webs.lot[rows], last)[last]]
        weights[drawn] = len(rows) / len(drawn)
    rows = np.flatnonzero(weights)
    return rows, webs.edges[weights[edges.row_b[webs.edges]] > 0], weights[rows]


def strongest_first(merit: Array, ties: Array, row_a: Array, row_b: Array) -> Array:
    """An order of edges that does not depend on their rows. `merit` is a float32 above -100."""
    bits = np.add(merit, 100, dtype=np.float32).view(np.int32)
    return np.argsort(_keys(bits, frozen(ties), frozen(row_a), frozen(row_b)))


@kernel
def _keys(bits: Array, ties: Array, row_a: Array, row_b: Array) -> Array:
    keys = np.empty(len(bits), np.int64)
    for edge in range(len(keys)):
        keys[edge] = -np.int64(bits[edge]) << 32 | (ties[row_a[edge]] + ties[row_b[edge]]) & 0xFFFFFFFF
    return keys


@dataclass(frozen=True)
class _Batches:
    records: Records
    edges: Edges
    describer: Describer

    def prior(self) -> Belief:
        stack, model = self.records.stack, self.describer.prior
        once = np.array([bool((source := stack.spec.source(name)) and source.once) for name in stack.spools])
        changing = np.array([bool(aspect.moved) for aspect in aspects_of(self.describer.studied.traits)])
        return Belief(Rates.of(model, changing, len(once)), Patterns(model.population, once))

    def in_order(self, rows: Array) -> Array:
        return rows[np.argsort(self.records.ties[rows], kind="stable")]

    def load(self, rows: Array, own: Array) -> tuple[Members, Graph]:
        stack, order = self.records.stack, np.argsort(rows)
        members = Members(
            self.describer.examiner, stack.take(rows), stack.source_of(rows), self.records.earlier[rows]
        )
        return members, Graph(order[np.searchsorted(rows[order], self._ends(own))], self.edges.keyed[own])

    def settle(self, own: Array, belief: Belief) -> None:
        edges, rows = self.edges, self.in_order(distinct(self._ends(own).ravel()))
        members, graph = self.load(rows, own)
        found = join(members, graph, belief)
        within = found.group[graph.ends[:, 0]] == found.group[graph.ends[:, 1]]
        self._note(own, members, graph, belief, (found.probability, found.related, within))
        merit = np.minimum(found.probability, _SURE) + edges.keyed[own]
        order = np.lexsort((-edges.score[own], edges.reason[own] != Reason.NONE, -merit))
        turned, holds = oriented(found.group, graph.ends, order)
        edges.row_a[own], edges.row_b[own] = rows[np.where(turned, graph.ends.T[::-1], graph.ends.T)]
        edges.rank[own] = ~holds

    def settle_copies(self, own: Array, belief: Belief) -> None:
        """Patterns leave copies out, so they have no say here. Two copies may still be two John Smiths."""
        members, graph = self.load(distinct(self._ends(own).ravel()), own)
        belief = Belief(belief.rates, Patterns(belief.patterns.people, belief.patterns.once))
        sides = members.sides(np.arange(len(members)), len(belief.patterns.once))
        odds = members.weigh(belief, sides, *graph.ends.T).odds
        within = (odds > 1) | graph.keyed
        self._note(own, members, graph, belief, (odds / (1 + odds), np.zeros(len(own)), within))
        self.edges.rank[own] = ~within

    def _note(
        self, own: Array, members: Members, graph: Graph, belief: Belief, found: tuple[Array, ...]
    ) -> None:
        (probability, related, within), edges = found, self.edges
        pairs = members.compared(graph.ends[:, 0], graph.ends[:, 1], len(belief.patterns.once))
        # What its group outweighs still keeps a pair out of the match zone, but no longer bars it.
        doubts = members.doubts[pairs]
        doubts[within & (doubts > Reason.IMPOSSIBLE)] = Reason.RELATIVE
        probability = np.where(within, np.maximum(probability, 0.5), np.minimum(probability, 0.49))
        reason = doubted(probability, related, doubts)
        edges.probability[own], edges.reason[own] = (
            probability,
            settled(reason, doubts, graph.keyed, graph.keyed),
        )
        evidence = members.levels[pairs], members.ratios[pairs]
        edges.effects[own] = effects_of(self.describer.studied.traits, belief.rates.pooled, *evidence)

    def _ends(self, own: Array) -> Array:
        return np.column_stack([self.edges.row_a[own], self.edges.row_b[own]])
