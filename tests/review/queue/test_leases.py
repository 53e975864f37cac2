from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from linkage.pipeline.decide.links import queue_order
from linkage.pipeline.spec import Cutoffs
from linkage.services import outcome
from linkage.signals import cutoffs_changed
from review.models import Lease, Pair, Task, Vote
from review.queue import batches
from review.queue.leases import HAND, RESERVE
from review.queue.progress import progress_of
from review.verdicts import State
from review.verdicts.places import queue_of
from tests.review.people import HER_SISTER, TWIN, conflicts, draw, links, outcomes, rows_of


def dubious(run):
    decisions = outcome.current(run)
    waiting = decisions.take(queue_order(decisions))
    return list(zip(waiting.row_a.tolist(), waiting.row_b.tolist(), strict=True))


def move_cutoffs(run, lower, upper):
    run.lower, run.upper = vars(Cutoffs(lower, upper)).values()
    run.save()
    cutoffs_changed.send(type(run), run=run)


def test_pairs_come_in_the_engines_order_and_to_one_person_each(run, ana, bia):
    assert [rows_of(pair) for pair in ana.hand() + bia.hand()] == dubious(run)[: 2 * HAND]


def test_a_reload_gives_the_same_pairs(ana):
    assert ana.hand() == ana.deal(desk="second")["hand"]


def test_an_expired_lease_goes_to_someone_else_and_a_late_decision_still_counts(ana, bia):
    hand = ana.hand()
    Lease.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert bia.hand() == hand
    assert not set(ana.vote(hand[0], "match")["hand"]) & set(hand)
    bia.vote(hand[0], "non-match")
    assert conflicts(ana.run) == {rows_of(hand[0])} <= links(ana.run)


def test_leaving_frees_the_pairs_unless_a_reload_holds_them(ana, bia, person, run):
    hand = ana.hand()
    ana.deal(desk="second")
    ana.post("release", desk="first")
    assert not set(bia.hand()) & set(hand)
    ana.post("release", desk="second")
    assert person("caio", run).hand() == hand


def test_a_skipped_pair_goes_to_others_and_comes_back_on_request(ana, bia):
    pair = ana.hand()[0]
    assert pair not in ana.vote(pair, "skip")["hand"]
    assert pair in bia.hand()
    bia.post("release")
    ana.post("release")
    assert pair not in ana.hand()
    ana.post("release")
    assert pair in ana.deal(unskip="on")["hand"]


@pytest.mark.parametrize("reviews", [2, 3])
def test_a_pair_goes_to_as_many_people_as_it_needs(policy, finish_run, person, reviews):
    policy(reviews=reviews)
    run = finish_run()
    hands = [person(f"reviewer{number}", run).hand() for number in range(reviews + 1)]
    assert hands[:reviews] == [hands[0]] * reviews
    assert not set(hands[-1]) & set(hands[0])


def test_overlap_asks_for_a_second_review_of_that_share(policy, finish_run):
    policy(overlap=30)
    move_cutoffs(finish_run(), 0, 10_000)
    wanted = list(Task.objects.values_list("owed", flat=True))
    assert set(wanted) == {1, 2}
    assert 0.2 < wanted.count(2) / len(wanted) < 0.4


def test_only_the_head_of_a_long_queue_is_in_the_database(run):
    move_cutoffs(run, 0, 10_000)
    assert Task.objects.count() == batches.BATCH < len(dubious(run)) == progress_of(queue_of(run)).left


def test_the_queue_refills_until_every_dubious_pair_is_decided(run, ana):
    Task.objects.all().delete()
    batches.refill(queue_of(run), size=4)
    answer, count = ana.deal(), len(dubious(run))
    while answer["hand"]:
        answer = ana.vote(answer["hand"][0], "match")
    assert dubious(run) == []
    assert Vote.objects.count() == count
    assert "Every pair is reviewed" in answer["empty"]


def test_the_next_batch_is_added_before_the_queue_is_empty(run, ana):
    move_cutoffs(run, 0, 10_000)
    Task.objects.filter(pk__in=Task.objects.order_by("-position")[RESERVE + 1 :]).delete()
    ana.hand()
    assert Task.objects.count() > batches.BATCH


def test_new_cutoffs_replace_the_queue_but_keep_the_sample(run, ana):
    sampled = draw(run, dubious(run)[-1])
    move_cutoffs(run, 10_000, 10_000)
    queued = {(task.dubious[0], task.row_b) for task in Task.objects.exclude(dubious=[])}
    assert queued == set(dubious(run))
    assert ana.hand()[0] == sampled[0]


def test_a_sample_comes_first_and_shuffled(run, ana):
    decisions = outcome.current(run)
    by_score = decisions.take(decisions.score.argsort()[::10])
    sample = draw(run, *zip(by_score.row_a, by_score.row_b, strict=True))
    order = list(Task.objects.exclude(sampled=[]).order_by("position").values_list("case", flat=True))
    assert sorted(order) == sorted(sample)
    assert order not in (sample, sorted(sample, key=rows_of))
    assert ana.hand() == order[:HAND]


@pytest.mark.django_db(transaction=True)
def test_reviewers_working_at_once_never_share_or_lose_a_pair(run, person):
    move_cutoffs(run, 0, 10_000)
    Task.objects.filter(pk__in=Task.objects.order_by("position")[20:]).delete()  # so that they refill it

    def work(reviewer):
        hand, seen = reviewer.hand(), set()
        for _ in range(10):
            seen.update(hand)
            hand = reviewer.vote(hand[0], "match")["hand"]
        connection.close()
        return seen | set(hand)

    with ThreadPoolExecutor(6) as pool:
        seen = list(pool.map(work, [person(f"reviewer{number}", run) for number in range(6)]))
    assert sum(map(len, seen)) == len(set().union(*seen))
    assert Vote.objects.count() == Pair.objects.filter(state=State.SETTLED, label="match").count() == 60


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("reviews", [1, 2])
def test_two_reviewers_on_different_candidates_of_one_record_at_once(policy, finish_run, person, reviews):
    """With one review wanted, the first one's lease has expired. Each works in another run of the files."""
    policy(reviews=reviews)
    runs = finish_run(), finish_run()
    team, together = [person(name, run) for name, run in zip(("ana", "bia"), runs, strict=True)], Barrier(2)
    for reviewer in team:
        Lease.objects.update(expires=timezone.now())
        (case,) = draw(reviewer.run, TWIN)
        assert case in reviewer.hand()

    def work(reviewer, pair):
        together.wait()
        answer = reviewer.vote(case, "match", candidate=pair[0])
        connection.close()
        return answer["warning"]

    with ThreadPoolExecutor(2) as pool:
        warnings = list(pool.map(work, team, (TWIN, HER_SISTER)))
    first = TWIN if Vote.objects.earliest("pk").user == team[0].user else HER_SISTER
    for run in runs:
        matches = {pair for pair, label in outcomes(run).items() if label == "match"}
        if reviews == 1:
            assert matches == {first} <= links(run) and conflicts(run) and sum(map(bool, warnings)) == 1
        else:
            assert not matches and progress_of(queue_of(run)).disputed == 1
    assert Vote.objects.count() == 2
