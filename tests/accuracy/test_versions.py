import numpy as np
import pytest

from accuracy import versions
from linkage.models import AuditEntry
from linkage.pipeline.model.retrain import retrain
from linkage.pipeline.shared.results import Zone
from linkage.pipeline.spec import Cutoffs
from linkage.services import outcome
from tests.accuracy.visitor import links


def test_applying_re_zones_and_records_who_and_why(boss, run):
    boss.apply(6000, 9900, reason="<b>Cautious</b>")
    decisions, version = outcome.current(run), run.versions.first()
    assert (decisions.zone[(decisions.score >= 6000) & (decisions.score < 9900)] == Zone.DUBIOUS).all()
    assert (version.number, version.cutoffs, version.user) == (2, Cutoffs(6000, 9900), boss.user)
    assert "&lt;b&gt;Cautious" in boss.page().text
    assert "6000 and 9900" in str(AuditEntry.objects.first())


def test_new_cutoffs_never_undo_a_decision(boss, run):
    decisions = outcome.current(run)
    best, worst = ((decisions.row_a[at], decisions.row_b[at]) for at in np.argsort(decisions.score)[[-1, 0]])
    boss.rule([best, worst], ["non-match", "match"])
    for cutoff in (0, 10_000):
        boss.apply(cutoff, cutoff)
        assert best not in links(run) and worst in links(run)


def test_applying_retrains_the_model_and_holds_labels_out_of_its_judging(boss, run, truth):
    boss.draw(200)
    boss.simulate_labels(truth)
    boss.apply(6000, 9000)
    stored, labels = outcome.stored(run), outcome.labels(run)
    changed = versions.held_out(run) != outcome.probability(run)
    assert np.array_equal(outcome.probability(run), retrain(stored, labels))
    assert changed.any() and np.isin(stored.candidates.row_b[changed], labels.row_b).all()
    assert run.versions.first().labels == 200


def test_rolling_back_restores_the_cutoffs_and_the_model(boss, run, truth):
    boss.draw(100)
    boss.simulate_labels(truth)
    start, first_links = run.cutoffs, links(run)
    boss.apply(6000, 9000)
    retrained = np.array(outcome.probability(run))
    boss.act("roll_back", number=1, after=2)
    assert (run.cutoffs, outcome.probability(run), links(run)) == (start, None, first_links)
    assert "Rolled back to version 2" in boss.act("roll_back", number=2, after=3).text
    assert np.array_equal(outcome.probability(run), retrained)
    assert run.versions.count() == 4


def test_a_page_older_than_the_cutoffs_cannot_change_them(boss, run):
    boss.apply(7000, 9000)
    assert "changed meanwhile" in boss.act("apply", lower=1, upper=2, after=1).text
    assert run.cutoffs == Cutoffs(7000, 9000)


@pytest.mark.parametrize(("lower", "upper"), [(9000, 8000), (-1, 9000), (8000, 10_001), ("", 9000)])
def test_impossible_cutoffs_are_refused(boss, run, lower, upper):
    boss.page()
    assert "notice error" in boss.apply(lower, upper).text
    assert "notice error" in boss.get("preview", lower=lower, upper=upper).text
    assert run.versions.count() == 1


def test_the_preview_tells_what_applying_gives(boss, run, truth, truth_file):
    with truth_file.open("rb") as file:
        boss.act("add_truth", file=file)
    preview = boss.get("preview", lower=8200, upper=9400, exact="").context["preview"]
    boss.apply(8200, 9400)
    made = links(run)
    assert preview.dubious == np.sum(outcome.current(run).zone == Zone.DUBIOUS)
    assert preview.links == len(made)
    assert preview.links_ppv == pytest.approx(len(made & truth) / len(made))
    assert preview.links_sensitivity == pytest.approx(len(made & truth) / len(truth))
    assert preview.seconds == 10 * preview.dubious
