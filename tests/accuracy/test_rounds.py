import pytest

from accuracy import changes, tasks
from accuracy.models import Plan
from linkage.models import Job
from linkage.pipeline.spec import Method
from tests.accuracy.visitor import links


def test_the_page_leads_from_targets_to_figures(boss, truth):
    assert boss.page().context["step"] == "start"
    assert boss.draw(200, ppv=99, missed=1).context["step"] == "label"
    assert Plan.objects.values_list("ppv", "missed").get() == (0.99, 0.01)
    assert len(boss.asked()) == 200
    assert "not estimable" in boss.page().text

    boss.simulate_labels(truth)
    page = boss.page()
    found, made = page.context["found"], links(boss.run)
    assert page.context["step"] == "apply"
    assert found["counts"]["links"]["estimate"] == len(made)
    assert found["sensitivity"]["low"] <= len(made & truth) / len(truth) <= found["sensitivity"]["high"]
    assert 'id="roc"' in page.text and "not estimable" not in page.text.split('id="cutoffs"')[0]


def test_a_second_round_asks_for_other_pairs_and_narrows_the_interval(boss, truth):
    boss.draw(100)
    first = set(boss.asked())
    boss.simulate_labels(truth)
    boss.draw(150)
    assert len(boss.asked()) == 150 and not first & set(boss.asked())
    boss.simulate_labels(truth)
    one, both = boss.found()["rounds"]
    assert both["ppv"]["high"] - both["ppv"]["low"] < one["ppv"]["high"] - one["ppv"]["low"]


def test_a_form_sent_twice_draws_one_round(boss):
    for _ in range(2):
        boss.post("draw", size=20, seed=1, after=0)
    boss.wait()
    assert "drawn meanwhile" in boss.act("draw", size=20, seed=1, after=0).text
    assert (boss.run.rounds.count(), len(boss.asked())) == (1, 20)


def test_a_job_that_is_repeated_after_a_kill_draws_the_same_round(boss):
    boss.draw(20)
    asked = set(boss.asked())
    boss.run.rounds.all().delete()  # as if it had died before its last write
    tasks.change(changes.latest(boss.run))
    assert (boss.run.rounds.count(), set(boss.asked())) == (1, asked)


def test_a_refused_round_says_why_and_leaves_nothing(boss):
    boss.draw(10_000)
    assert "in the sample already" in boss.draw(10).text
    assert boss.run.rounds.count() == 1
    assert "in the sample already" not in boss.page().text


def test_unsure_answers_finish_a_round_and_show_as_worst_and_best_cases(boss, truth):
    boss.draw(200)
    boss.rule(boss.asked()[:5], ["unsure"] * 5)
    boss.simulate_labels(truth)
    page = boss.page()
    doubt = page.context["found"]["doubts"]["f1"]
    assert page.context["step"] != "label" and "Worst case" in page.text
    assert doubt["worst"] < page.context["found"]["f1"]["estimate"] <= doubt["best"]


def test_new_labels_start_one_refresh_and_no_endless_reloading(boss):
    boss.draw(20)
    assert boss.page().context["job"] is None
    boss.rule(boss.asked()[:1], ["match"])
    job = boss.get("calibration").context["job"]
    boss.wait()
    boss.rule(boss.asked()[:1], ["match"])
    assert boss.get("calibration", updated=job.pk).context["shown"].stale
    assert not Job.objects.filter(state=Job.State.QUEUED)


@pytest.mark.parametrize("targets", [{"ppv": 100}, {"ppv": 0.995}, {"missed": "nan"}, {"hours": -1}])
def test_impossible_targets_are_refused(boss, targets):
    assert "notice error" in boss.act("targets", **{"ppv": 99, "missed": 1} | targets).text
    assert not Plan.objects.exists()


def test_too_few_hours_are_pointed_out(boss, truth):
    boss.draw(200, ppv=99.9, missed=0.01, hours=0.01)
    boss.simulate_labels(truth)
    assert "reviewers have time for about 3." in boss.page().text


@pytest.mark.parametrize(
    "options", [{"dedupe": True}, {"encoded": True}, {"one_to_one": True}, {"method": Method.RULES}]
)
def test_every_kind_of_run_has_its_pages(boss, another_run, options):
    boss.run = another_run(**options)
    boss.draw(30)
    boss.rule(boss.asked(), ["match", "non-match"] * 15)
    boss.apply(8000, 9000)
    assert boss.found()["ppv"]["estimate"] is not None
    assert boss.page("bias").status_code == boss.page("report").status_code == 200
    assert "Linkage report" in boss.get("report_file").text


def test_only_managers_change_anything_and_reviewers_see_nothing(visitor, analyst, reviewer, outsider):
    analyst, reviewer, outsider = map(visitor, (analyst, reviewer, outsider))
    for view in ("calibration", "bias", "report", "report_file", "compare", "preview"):
        statuses = [who.page(view).status_code for who in (analyst, reviewer, outsider)]
        assert statuses == [200, 403, 404]
    for view in ("targets", "draw", "apply", "roll_back", "add_truth", "remove_truth"):
        assert [who.post(view).status_code for who in (analyst, reviewer, outsider)] == [403, 403, 404]
