"""The match model against its plain version, and on data that it made itself."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from linkage.pipeline.kinds import aspects_of, traits_of
from linkage.pipeline.kinds.kind import EXACT, LEVELS
from linkage.pipeline.model.classes import HOUSEHOLD, NAMESAKE, PEOPLE, TWIN, prior_model
from linkage.pipeline.model.mixture import MOST_UNUSUAL, Evidence, explain, rounds
from linkage.pipeline.spec import Field, Spec
from tests import reference

KINDS = ("full_name", "mother_name", "date", "municipality")
ASPECTS = aspects_of(traits_of(Spec(tuple(Field(kind, kind, (kind,), (kind,)) for kind in KINDS))))
DATE = len(ASPECTS) - 2


def strangers():
    """They reach each level once in a thousand pairs, and otherwise the one that says they differ."""
    shares = np.zeros((len(ASPECTS), LEVELS))
    for row, aspect in zip(shares, ASPECTS, strict=True):
        row[list(aspect.levels)] = 1e-3
        row[next(level for level in aspect.levels if level.name == "DIFFERENT")] += 1 - row.sum()
    return shares


PRIOR = prior_model(ASPECTS, strangers(), 1e-6)  # The simulation has no strangers.


def simulated(model, records, rng):
    """Each record's person, copies and relatives in A, with a tenth of values missing."""
    own = (rng.random(records) < model.present) * (1 + rng.poisson(model.copies, records))
    record = [np.repeat(np.arange(records), own)]
    kinds = [rng.choice(3, own.sum(), p=model.shares[PEOPLE])]
    for kind in range(3, 6):
        record.append(np.repeat(np.arange(records), rng.poisson(model.shares[kind], records)))
        kinds.append(np.full(len(record[-1]), kind))
    record, kinds = np.concatenate(record), np.concatenate(kinds)
    kinds, chances = kinds[np.argsort(record)], model.alike + model.chance[:, None] * strangers()[..., None]
    levels = (chances.cumsum(axis=1)[..., kinds] < rng.random((len(ASPECTS), 1, len(kinds)))).sum(axis=1).T
    levels = (levels * (rng.random(levels.shape) > 0.1)).astype(np.uint8)
    ratios = 1 / np.where(levels, strangers()[np.arange(len(ASPECTS)), levels], 1).astype(np.float32)
    met, record = np.unique(np.sort(record), return_inverse=True)
    return Evidence(levels, ratios, record, records - len(met))


def truth(present):
    """Far from the prior: dates swap often, and there are many copies, twins and siblings."""
    alike = PRIOR.alike * np.where(PRIOR.unusual, 0.5, 1)
    alike[:, EXACT] += 1 - PRIOR.chance - alike.sum(axis=1)
    alike[DATE, 2] += 0.2 * alike[DATE, EXACT]
    alike[DATE, EXACT] *= 0.8
    shares = np.array([0.5, 0.3, 0.2, 0.03, 0.08, 0.9])
    return replace(PRIOR, alike=alike, shares=shares, present=present, copies=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_give_what_listing_every_story_gives(seed):
    model = replace(truth(0.4), population=1e12)  # So many that few pairs are sure.
    evidence = simulated(model, 30, np.random.default_rng(seed))
    kept = np.flatnonzero(
        np.arange(len(evidence.record)) - np.searchsorted(evidence.record, evidence.record) < 3
    )
    evidence = Evidence(evidence.levels[kept], evidence.ratios[kept], evidence.record[kept], evidence.idle)
    found, plain = explain(model, evidence), {name: np.asarray(v).tolist() for name, v in vars(model).items()}
    likelihood = evidence.idle * np.log(reference.explain_record(plain, [])[0])
    for record in np.unique(evidence.record):
        own = evidence.record == record
        candidates = list(zip(evidence.levels[own].tolist(), evidence.ratios[own].tolist(), strict=True))
        total, chances = reference.explain_record(plain, candidates)
        likelihood += np.log(total)
        assert found.classes[own] == pytest.approx(np.array(chances), abs=1e-9)
    assert found.likelihood == pytest.approx(likelihood)


@pytest.mark.parametrize("present", [0.1, 0.7])
def test_the_fit_recovers_known_rates(present):
    known = truth(present)
    fitted, _ = next(islice(rounds(PRIOR, simulated(known, 30_000, np.random.default_rng(1))), 80, None))
    assert (fitted.present, fitted.copies) == pytest.approx((present, known.copies), rel=0.15)
    # Nothing tells a twin from another sibling with the same birth date, so those two are counted together.
    counts = [
        (m.shares[NAMESAKE], m.shares[TWIN:].sum(), m.shares[TWIN:] @ m.alike[DATE, EXACT, TWIN:])
        for m in (fitted, known)
    ]
    assert counts[0] == pytest.approx(counts[1], rel=0.1)
    ours, theirs = (np.average(m.alike[..., PEOPLE], 2, m.shares[PEOPLE]) for m in (fitted, known))
    assert ours == pytest.approx(theirs, abs=0.025)
    assert fitted.chance[:, HOUSEHOLD] == pytest.approx(known.chance[:, HOUSEHOLD], abs=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_never_falls_even_where_the_model_is_wrong(seed):
    rng = np.random.default_rng(seed)
    evidence = simulated(truth(rng.random()), rng.choice([5, 2_000]), rng)
    levels = evidence.levels.copy()
    levels[:, 0] = np.where(rng.random(len(levels)) < 0.5, rng.choice(ASPECTS[0].levels), levels[:, 0])
    ratios = evidence.ratios * rng.lognormal(0, 1, levels.shape).astype(np.float32)
    models, objectives = zip(
        *islice(rounds(PRIOR, replace(evidence, levels=levels, ratios=ratios)), 25), strict=True
    )
    assert all(later >= earlier - 1e-6 for earlier, later in pairwise(objectives[1:]))
    assert objectives[-1] > objectives[0]
    assert (models[-1].alike.sum(axis=1) + models[-1].chance) == pytest.approx(1)
    assert (models[-1].alike * PRIOR.unusual).sum(axis=1).max() <= MOST_UNUSUAL + 1e-9


def test_the_worked_example_of_the_docs():
    alike, chance = np.zeros((4, LEVELS, 6)), np.zeros((4, 6))
    alike[:, 1] = np.array([0.03, 0.9, 0.01, 0.8])[:, None]
    alike[0, 1, TWIN], chance[0, TWIN] = 0.0003, 0.99
    shares = np.array([1, 0, 0, 0, 0.02, 0])
    model = replace(PRIOR, alike=alike, chance=chance, shares=shares, present=0.6, copies=0, population=1e6)
    found = explain(
        model, Evidence(np.ones((1, 4), np.uint8), np.array([[500, 400, 30_000, 50]]), np.zeros(1, int))
    )
    assert (round(found.odds[0], 1), round(found.classes[0, 0], 3)) == (59.0, 0.989)
