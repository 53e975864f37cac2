"""Runs made of arrays, whose truth the test chooses."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from accuracy.stats.frame import build_frame
from accuracy.stats.sampling import Design, Round, pairs_to_label
from accuracy.stats.session import begin
from linkage.pipeline.decide.labels import MATCH, NON_MATCH, LabelledPairs
from linkage.pipeline.shared.results import UNFORCED, Candidates
from linkage.pipeline.shared.stored import StoredRun
from linkage.pipeline.spec import Spec


def run_of(
    score, *, row_b=None, records=None, probability=np.nan, cutoffs=(8000, 9000), rescue=(0, 0, 0), **columns
):
    """One candidate a record unless `row_b` says otherwise. Candidate i is A row i."""
    count = len(score)
    row_b = np.arange(count) if row_b is None else np.asarray(row_b)
    arrays = {
        "row_a": np.arange(count),
        "row_b": row_b,
        "rank": np.arange(count) - np.searchsorted(row_b, row_b),
        "priority": np.arange(count),
        "score": np.asarray(score, np.int16),
        "probability": np.broadcast_to(probability, count).astype(np.float32),
        "reason": np.zeros(count, np.int8),
        "keyed": np.zeros(count, bool),
        "forced": np.full(count, UNFORCED, np.int8),
        "similarity": np.zeros((count, 1), np.int16),
        "commonness": np.zeros(count),
    }
    summary = {
        "cutoffs": dict(zip(("lower", "upper"), cutoffs, strict=True)),
        "counts": {"records_a": count, "records_b": records or int(row_b.max()) + 1},
        "model": not np.isnan(probability).all(),
        "floor": 0,
        "inputs": [],
        "recapture": {"keys": 1, "links": [0] * 5},
        "rescue": dict(zip(("eligible", "searched", "found"), rescue, strict=True)),
    }
    return StoredRun(Path(), Spec(), summary, Candidates(**arrays | columns))


def population(records=20_000, seed=0, model=lambda chance: chance):
    """A run with overlapping scores, and which candidates are true. `model` may distort the probabilities."""
    random = np.random.default_rng(seed)
    true = random.random(records) < 0.6
    score = np.where(true, random.normal(9200, 550, records), random.normal(6800, 550, records))
    chance = expit((score - 8000) * 2400 / 550**2 + np.log(1.5))
    return run_of(score.clip(0, 10_000), probability=model(chance), cutoffs=(7400, 8600)), true


def start(run, design=None):
    return begin(build_frame(run, run.cutoffs), design)


def labels_of(run, pairs, true):
    """Simulated labels: `true` marks the true candidates."""
    pairs = np.asarray(pairs, int)
    candidates = run.candidates
    return LabelledPairs(
        candidates.row_a[pairs], candidates.row_b[pairs], np.where(true[pairs], MATCH, NON_MATCH)
    )


def truth_of(run, true):
    return labels_of(run, np.flatnonzero(true), true)


def sampled_pairs(session):
    return np.concatenate(
        [pairs_to_label(session.frame, session.design, one) for one in session.design.rounds]
    )


def labelled_round(session, true, size, seed):
    session = replace(session, design=session.draw(size, seed))
    return session.labelled(labels_of(session.frame.run, sampled_pairs(session), true))


def by_hand(strata, cutoffs=(8000, 8000)):
    """Strata given as (score, size, sampled, true among the sampled)."""
    scores, sizes, sampled, hits = np.array(strata).T
    run = run_of(np.repeat(scores, sizes), cutoffs=cutoffs)
    stratum = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(stratum)) - np.searchsorted(stratum, stratum)
    drawn = np.flatnonzero(place < sampled[stratum])
    one = Round(0, drawn, np.zeros(len(drawn), bool), np.append(0, sampled / sizes))
    design = Design(stratum + 1, np.ones(len(stratum), bool), (one,))
    return start(run, design).labelled(labels_of(run, drawn, place < hits[stratum]))
