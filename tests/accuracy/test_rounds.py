import pytest

from accuracy import changes, tasks
from accuracy.models import Plan
from linkage.models import Dataset, Job
from tests.accuracy.visitor import do_jobs
from tests.review.people import links


def test_the_page_leads_from_targets_to_figures(manager, truth):
    assert manager.page().context["step"] == "start"
    assert manager.draw(200, ppv=99, missed=1).context["step"] == "label"
    assert Plan.objects.values_list("ppv", "missed").get() == (0.99, 0.01)
    assert len(manager.asked()) == 200
    assert "not estimable" in manager.page().text

    manager.simulate_labels(truth)
    page = manager.page()
    found, made = page.context["found"], links(manager.run)
    assert page.context["step"] == "apply"
    assert found["counts"]["links"]["estimate"] == len(made)
    assert found["sensitivity"]["low"] <= len(made & truth) / len(truth) <= found["sensitivity"]["high"]
    assert 'id="roc"' in page.text and "not estimable" not in page.text.split('id="cutoffs"')[0]


def test_a_second_round_asks_for_other_pairs_and_narrows_the_interval(manager, truth):
    manager.draw(100)
    first = set(manager.asked())
    manager.simulate_labels(truth)
    manager.draw(150)
    assert len(manager.asked()) == 150 and not first & set(manager.asked())
    manager.simulate_labels(truth)
    one, both = manager.found()["rounds"]
    assert both["ppv"]["high"] - both["ppv"]["low"] < one["ppv"]["high"] - one["ppv"]["low"]


def test_a_form_sent_twice_draws_one_round(manager):
    for _ in range(2):
        manager.post("draw", size=20, seed=1, after=0)
    do_jobs()
    assert "drawn meanwhile" in manager.act("draw", size=20, seed=1, after=0).text
    assert (manager.run.rounds.count(), len(manager.asked())) == (1, 20)


def test_a_job_that_is_repeated_after_a_kill_draws_the_same_round(manager):
    manager.draw(20)
    asked = set(manager.asked())
    manager.run.rounds.all().delete()  # as if it had died before its last write
    tasks.change(changes.latest(manager.run))
    assert (manager.run.rounds.count(), set(manager.asked())) == (1, asked)


def test_a_refused_round_says_why_and_leaves_nothing(manager):
    manager.draw(10_000)
    assert "in the sample already" in manager.draw(10).text
    assert manager.run.rounds.count() == 1
    assert "in the sample already" not in manager.page().text


def test_unsure_answers_finish_a_round_and_show_as_worst_and_best_cases(manager, truth):
    manager.draw(200)
    manager.rule(manager.asked()[:5], ["unsure"] * 5)
    manager.simulate_labels(truth)
    page = manager.page()
    doubt = page.context["found"]["doubts"]["f1"]
    assert page.context["step"] != "label" and "Worst case" in page.text
    assert doubt["worst"] < page.context["found"]["f1"]["estimate"] <= doubt["best"]


def test_new_labels_start_one_refresh_and_no_endless_reloading(manager):
    manager.draw(20)
    assert manager.page().context["job"] is None
    manager.rule(manager.asked()[:1], ["match"])
    job = manager.get("calibration").context["job"]
    do_jobs()
    manager.rule(manager.asked()[:1], ["match"])
    assert manager.get("calibration", updated=job.pk).context["shown"].stale
    assert not Job.objects.filter(state=Job.State.QUEUED)


@pytest.mark.parametrize("targets", [{"ppv": 100}, {"ppv": 0.995}, {"missed": "nan"}, {"hours": -1}])
def test_impossible_targets_are_refused(manager, targets):
    assert "notice error" in manager.act("targets", **{"ppv": 99, "missed": 1} | targets).text
    assert not Plan.objects.exists()


def test_too_few_hours_are_pointed_out(manager, truth):
    manager.draw(200, ppv=99.9, missed=0.01, hours=0.01)
    manager.simulate_labels(truth)
    assert "reviewers have time for about 3." in manager.page().text


@pytest.mark.parametrize(
    "options", [{"dedupe": True}, {"encoded": True}, {"one_to_one": True}, {"method": "rules"}]
)
def test_every_kind_of_run_has_its_pages(manager, finish_run, options):
    manager.run = finish_run(**options)
    Dataset.objects.update(encoded="encoded" in options)
    manager.draw(30)
    manager.rule(manager.asked(), ["match", "non-match"] * 15)
    manager.apply(8000, 9000)
    assert manager.found()["ppv"]["estimate"] is not None
    assert manager.page("bias").status_code == manager.page("report").status_code == 200
    assert "Linkage report" in manager.get("report_file").text


def test_only_managers_change_anything_and_reviewers_see_nothing(visitor):
    analyst, reviewer, outsider = map(visitor, ("analyst", "reviewer", "outsider"))
    for view in ("calibration", "bias", "report", "report_file", "compare", "preview"):
        statuses = [who.page(view).status_code for who in (analyst, reviewer, outsider)]
        assert statuses == [200, 403, 404]
    for view in ("targets", "draw", "apply", "roll_back", "add_truth", "remove_truth"):
        assert [who.post(view).status_code for who in (analyst, reviewer, outsider)] == [403, 403, 404]
