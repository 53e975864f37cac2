"""Whatever people do, in whatever order, a few plain things hold. REVIEW_STORIES=200 plays more."""

import csv
import io
import os
import random
import re
from collections import Counter

from django.contrib.auth.models import User
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from linkage.models import Project, Role
from linkage.pipeline.spec import Cutoffs, Method
from linkage.services import members, outcome
from review.models import Policy, Vote
from review.verdicts import conflicts
from tests.ballots import read_card
from tests.review.people import Person
from tests.review.study import Study, label_file, linked_ids

numbers = st.integers(0, 50)
answers = st.sampled_from(["match", "match", "non-match", "none", "unsure"])
firm = st.sampled_from(["match", "non-match"])


def pick(items, number):
    return items[number % len(items)]


class Story(RuleBasedStateMachine):
    """Records are followed by their ids, which these files never reuse."""

    def __init__(self, files, run_jobs):
        super().__init__()
        project = Project.objects.create(name="Story")
        self.users = [User.objects.create_user(f"{name}{project.pk}") for name in ("boss", "ana", "bia")]
        for user, role in zip(self.users, (Role.MANAGER, Role.REVIEWER, Role.REVIEWER), strict=True):
            members.enrol(project, user, role)
        Policy.objects.create(project=project, overlap=40)
        self.study, self.rows = Study(self.users[0], project, run_jobs), [list(rows) for rows in files]
        self.files = [self.study.add(f"{side}.csv", rows) for side, rows in zip("ab", files, strict=True)]
        self.teams, self.rulings = [], {}
        self.run_again(Method.WEIGHTED, False)
        # Managers keep to the records at the head of the queue, so that people's decisions meet.
        head = list(csv.DictReader(io.StringIO(self.teams[0][0].download("dubious"))))[:5]
        self.busy = [row["id_b"] for row in head]

    def ids(self, run, row_a, row_b):
        card = Person(self.users[0], run).get("pair", row_a, row_b).context["card"]
        return card.candidates[0].id, card.id_b

    def pair(self, run, record, candidate):
        stored = outcome.stored(run)
        row_b = stored.all_records("b")["id"].to_pylist().index(pick(self.busy, record))
        rows = stored.candidates.row_a[list(stored.candidates.of(row_b))].tolist()
        return (pick(rows, candidate), row_b) if rows else None

    def a_manager_acted_on(self, ids):
        self.rulings = {pair: label for pair, label in self.rulings.items() if not set(pair) & set(ids)}

    def standing(self):
        return [(set(linked_ids(boss.client, boss.run)), boss.download("labels")) for boss, *_ in self.teams]

    @precondition(lambda self: len(self.teams) < 4)
    @rule(method=st.sampled_from(Method), one_to_one=st.booleans())
    def run_again(self, method, one_to_one):
        run = self.study.link(*self.files, method=method, one_to_one=one_to_one)
        self.teams.append([Person(user, run) for user in self.users])

    @precondition(lambda self: len(self.teams) < 4)
    @rule(side=st.integers(0, 1), seed=numbers)
    def newer_file(self, side, seed):
        rng = random.Random(seed)
        rows = [row | {"name": row["name"] + "S"} if rng.random() < 0.3 else row for row in self.rows[side]]
        rows.append(rows[0] | {"id": f"new{len(rows)}", "name": "ODÍLIA ZANZIBAR"})
        self.rows[side] = rng.sample(rows, len(rows))
        self.files[side] = self.study.add("newer.csv", self.rows[side], replaces=self.files[side])
        self.run_again(Method.WEIGHTED, False)

    @rule(team=numbers, lower=st.sampled_from([0, 6000, 8000]), upper=st.sampled_from([8000, 9500, 10_000]))
    def new_cutoffs(self, team, lower, upper):
        outcome.set_cutoffs(pick(self.teams, team)[0].run, Cutoffs(lower, upper))
        self.study.wait()

    @rule(
        team=numbers,
        who=st.integers(1, 2),
        answer=answers,
        candidate=numbers,
        again=st.booleans(),
        undo=st.booleans(),
    )
    def review(self, team, who, answer, candidate, again, undo):
        """`again` corrects the reviewer's last decision, from the card that they had then."""
        person = pick(self.teams, team)[who]
        cases = [case for case, _ in person.tokens[-1:] if again] or person.hand()
        if cases:
            before = undo and self.standing()
            person.vote(cases[0], answer, candidate=pick(read_card(person.cards[cases[0]])[1], candidate))
            if undo:
                assert person.undo()["warning"] == "" and self.standing() == before

    @rule(team=numbers, who=st.integers(1, 2))
    def undo_later(self, team, who):
        if (person := pick(self.teams, team)[who]).tokens:
            person.undo()

    @rule(team=numbers, answer=answers, candidate=numbers)
    def adjudicate(self, team, answer, candidate):
        boss = pick(self.teams, team)[0].at_adjudication()
        if hand := boss.hand():
            row_b, rows, _, _ = read_card(boss.cards[hand[0]])
            ids = self.ids(boss.run, row_a := pick(rows, candidate), row_b)
            assert "cannot count" not in boss.vote(hand[0], answer, candidate=row_a)["warning"]
            if answer != "unsure":
                self.a_manager_acted_on(ids)
                self.rulings[ids] = "match" if answer == "match" else "non-match"

    @rule(team=numbers, record=numbers, candidate=numbers, label=firm, withdraw=st.booleans())
    def overrule(self, team, record, candidate, label, withdraw):
        boss = pick(self.teams, team)[0]
        if pair := self.pair(boss.run, record, candidate):
            before = withdraw and self.standing()
            assert "Your decision is saved." in boss.overrule(pair, label).text
            if withdraw:
                boss.withdraw()
                assert self.standing() == before
            else:
                self.a_manager_acted_on(ids := self.ids(boss.run, *pair))
                self.rulings[ids] = label

    @rule(team=numbers)
    def withdraw_later(self, team):
        boss = pick(self.teams, team)[0]
        if Vote.objects.filter(user=boss.user, withdrawal=None).exclude(answer="").exists():
            boss.withdraw()
            self.rulings = {}

    @rule(team=numbers, record=numbers, candidate=numbers, label=st.one_of(firm, st.just("unsure")))
    def import_label(self, team, record, candidate, label):
        boss = pick(self.teams, team)[0]
        if pair := self.pair(boss.run, record, candidate):
            boss.upload(label_file({self.ids(boss.run, *pair): label}))

    @rule(team=numbers)
    def keep_what_stands(self, team):
        boss = pick(self.teams, team)[0]
        before = boss.download("labels").count('"match"')
        for ruling in conflicts.as_they_stand(conflicts.conflicts_of(boss.run)):
            boss.overrule(ruling[:2], ruling.label)
            self.a_manager_acted_on(self.ids(boss.run, *ruling[:2]))
        assert (
            not len(conflicts.conflicts_of(boss.run)) and boss.download("labels").count('"match"') == before
        )

    @invariant()
    def rulings_stand_and_no_record_has_two_links(self):
        for boss, *_ in self.teams:
            links, one_to_one = linked_ids(boss.client, boss.run), boss.run.asked.one_to_one
            for side in (1, 0)[: 1 + one_to_one]:
                assert max(Counter(ids[side] for ids in links).values()) == 1
            for ids, label in self.rulings.items():
                # Under one-to-one, a ruling made in another run can meet an older match: that is a conflict.
                in_conflict = one_to_one and label == "match" and len(conflicts.conflicts_of(boss.run))
                assert (ids in links) == (label == "match") or in_conflict

    @invariant()
    def every_page_gives_the_same_counts(self):
        boss = self.teams[len(self.rulings) % len(self.teams)][0]
        overview, team = (
            boss.client.get(boss.run.get_absolute_url()).context,
            boss.get("team").context["progress"],
        )
        files = {
            name: list(csv.DictReader(io.StringIO(boss.download(name)))) for name in ("labels", "dubious")
        }
        assert boss.get("labels").context["progress"] == team
        assert (
            overview["sizes"]["awaiting_review"]
            == team.dubious
            == len(files["dubious"])
            <= team.left + team.disputed
        )
        assert overview["sizes"]["links"] == len(linked_ids(boss.client, boss.run))
        assert (
            overview["conflicts"] == team.conflicts == boss.get("conflicts").context["page"].paginator.count
        )
        assert (
            team.labels
            == len(files["labels"])
            == boss.post("pairs", status="labelled").context["page"].paginator.count
        )
        desk = boss.post("deal", adjudicating="", have="").json()["progress"]
        assert list(map(int, re.findall(r"\d+", desk))) == [team.settled, team.left]
        boss.post("release", adjudicating="")


def test_any_story_keeps_the_invariants(home, run_jobs, small_files):
    options = settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=int(os.environ.get("REVIEW_STORIES", 5)),
        stateful_step_count=30,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Story(small_files, run_jobs), settings=options)
