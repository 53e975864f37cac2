from dataclasses import replace

import numpy as np
import pytest

from accuracy.stats.sampling import pairs_to_label
from accuracy.stats.storage import FILE, load_design, save_design
from linkage.pipeline.errors import InputError
from linkage.pipeline.shared.results import Zone
from tests.accuracy.stats.invented import labelled_round, labels_of, population, run_of, sampled_pairs, start


def test_a_seed_gives_one_sample():
    session = start(population()[0])
    first, again, other = (session.draw(300, seed).rounds[0].records for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert len(np.intersect1d(first, other)) < 100


@pytest.mark.parametrize("size", [2, 7, 40, 333])
def test_a_round_has_its_size_and_covers_every_stratum(size):
    design = start(population()[0]).draw(size, 1)
    assert design.drawn.sum() == size
    assert set(design.stratum[design.drawn]) == set(design.stratum)


def test_rounds_never_repeat_a_record_and_pool_their_probabilities():
    run, true = population()
    session = labelled_round(labelled_round(start(run), true, 200, 1), true, 300, 1)
    design = session.design
    assert design.drawn.sum() == 500
    assert (1 / design.rounds[-1].probability[design.stratum[design.drawn]]).sum() == pytest.approx(20_000)


def test_records_are_drawn_as_often_as_their_stored_probability():
    session = start(population(400)[0])
    designs = [session.draw(80, seed) for seed in range(300)]
    stored = designs[0].rounds[0].probability[designs[0].stratum]
    assert np.abs(np.mean([design.drawn for design in designs], axis=0) - stored).max() < 0.12


def test_labels_go_where_the_decisions_are_risky():
    session = start(population()[0])
    drawn, dubious = session.draw(1000, 1).drawn, session.frame.zone == Zone.DUBIOUS
    assert drawn[dubious].mean() > 3 * drawn[~dubious].mean() > 0


def test_a_plausible_rival_is_asked_about_within_the_size():
    chance = np.tile([0.6, 0.39, 0.001, 0.999], 100)
    run = run_of(
        np.tile([9500, 9400, 6000, 9900], 100),
        row_b=np.repeat(np.arange(200), [3, 1] * 100),
        probability=chance,
    )
    session = start(run)
    design = session.draw(51, 1)
    pairs = pairs_to_label(session.frame, design, design.rounds[0])
    assert len(pairs) == 51
    assert np.array_equal(pairs[pairs % 4 == 1], pairs[pairs % 4 == 0] + 1)
    assert not (pairs % 4 == 2).any()


def test_records_labelled_in_the_queue_are_drawn_free_and_join_with_their_round():
    run, true = population()
    queue = np.flatnonzero(start(run).frame.zone == Zone.DUBIOUS)[::2]
    session = start(run).labelled(labels_of(run, queue, true))
    session = replace(session, design=session.draw(300, 1))
    asked = sampled_pairs(session)
    assert len(asked) == 300 < session.design.drawn.sum()
    assert not np.isin(asked, queue).any()
    assert not session.weighting.weight.any()
    done = session.labelled(labels_of(run, np.append(queue, asked), true))
    assert done.weighting.weight.sum() == pytest.approx(20_000)


def test_a_small_run_is_drawn_whole_and_then_refuses():
    run, true = population(30)
    session = labelled_round(start(run), true, 100, 1)
    assert session.design.drawn.all()
    with pytest.raises(InputError, match="in the sample already"):
        session.draw(10, 2)


def test_a_design_is_stored_with_the_run_that_it_is_about(tmp_path):
    run, true = population(2000)
    run = replace(run, folder=tmp_path)
    assert load_design(start(run).frame) is None
    design = labelled_round(labelled_round(start(run), true, 50, 3), true, 60, 4).design
    save_design(run, design)
    loaded = load_design(start(run).frame)
    assert [one.seed for one in loaded.rounds] == [3, 4]
    assert np.array_equal(loaded.drawn, design.drawn)
    assert np.array_equal(loaded.rounds[1].probability, design.rounds[1].probability)
    assert load_design(start(replace(population(2001)[0], folder=tmp_path)).frame) is None
    (tmp_path / FILE).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="damaged"):
        load_design(start(run).frame)
