"""The cards that a desk is sent for its tasks."""

import json
from collections.abc import Collection

from django.template.loader import render_to_string

from linkage.services import people
from review.desk import cards
from review.models import Task
from review.people.sight import Sight
from review.queue.leases import Desk
from review.verdicts import Label, history, labels, sql
from review.verdicts.places import newest_vote


def _first(task: Task) -> list[int]:
    return [*task.asked, *task.sampled, *task.dubious][:1]


def leading_pairs(desk: Desk, tasks: list[Task]) -> list[tuple[int, int]]:
    """The pair that names each task in the audit log."""
    rows = [
        cards.rows_to_show(desk.queue, task.row_b, _first(task), ())
        or [*labels.about(desk.queue, [task.row_b])[task.row_b]]
        for task in tasks
    ]
    return [(each[0], task.row_b) for each, task in zip(rows, tasks, strict=True) if each]


def rendered_cards(desk: Desk, tasks: list[Task], revealed: Collection[str] = ()) -> dict[int, str | None]:
    if not tasks:
        return {}
    queue, knew = desk.queue, newest_vote(desk.queue.sources)
    known = labels.about(queue, [task.row_b for task in tasks])
    cases = sql.among([task.case_id for task in tasks])
    drawn = sql.rows(f"SELECT case_id, sampled FROM review_task WHERE case_id IN {cases}")
    blind = {case for case, sampled in drawn if json.loads(sampled)}

    population = None if queue.run.dataset_b_id else people.population(queue.run)
    sight = Sight(queue, population) if population else None

    def rendered(task: Task) -> str | None:
        pairs = known[task.row_b]
        if not (rows := cards.rows_to_show(queue, task.row_b, _first(task), pairs)):
            return None
        view = cards.View(pairs, task.case_id in blind, revealed if desk.policy.masked else None, sight)
        given = [entry for entry in history.of_record(queue, task.row_b) if entry.stands] if pairs else []
        own = [entry for entry in given if (entry.vote.user, entry.vote.kind) == (desk.user, desk.kind)]
        mine = next((entry for entry in own if entry.vote.case_id == task.case_id and entry.marks), None)
        answered = {row for row, pair in pairs.items() if desk.user.pk in dict(pair.verdict.pending)}
        asked = [row for row in task.asked if desk.adjudicating or row not in answered]
        chosen = (
            [mine.marks[0].row_a] if mine and (mine.marks[0].label == Label.MATCH or not asked) else asked
        )
        shown = {
            "case": task.case_id,
            "knew": knew,
            "card": cards.card_of(queue, task.row_b, rows, view),
            "asked": asked,
            "selected": next((row for row in chosen if row in rows), rows[0]),
            "mine": mine,
            "adjudicating": desk.adjudicating,
            "masked": desk.policy.masked,
            "votes": given[::-1] if desk.adjudicating and not view.blind else (),
        }
        return render_to_string("review/card.html", shown)

    return {task.case_id: rendered(task) for task in tasks}
