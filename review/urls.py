from django.urls import include, path

from review.views import conflicts, desk, manage, pairs, people, person, records, team

app_name = "review"

of_a_run = [
    path("review/", desk.page, name="desk"),
    path("review/adjudicate/", desk.page, {"adjudicating": True}, name="adjudicate"),
    path("review/deal/", desk.deal, name="deal"),
    path("review/vote/", desk.vote, name="vote"),
    path("review/reveal/", desk.reveal, name="reveal"),
    path("review/release/", desk.release, name="release"),
    path("review/history/", team.history, name="history"),
    path("team/", team.team, name="team"),
    path("team/settings/", manage.settings, name="settings"),
    path("labels/", manage.labels, name="labels"),
    path("labels/export/", manage.export, name="export"),
    path("pairs/", pairs.pairs, name="pairs"),
    path("pairs/<int:row_a>/<int:row_b>/", pairs.pair, name="pair"),
    path("pairs/<int:row_a>/<int:row_b>/overrule/", pairs.overrule, name="overrule"),
    path("votes/<int:vote_id>/withdraw/", pairs.withdraw, name="withdraw"),
    path("records/<int:row_b>/", records.page, name="record"),
    path("people/", people.page, name="people"),
    path("people/<int:row>/", person.page, name="person"),
    path("people/<int:row>/settle/", person.settle, name="settle"),
    path("conflicts/", conflicts.page, name="conflicts"),
    path("conflicts/lapsed/", conflicts.lapsed, name="lapsed"),
]
urlpatterns = [path("runs/<int:run_id>/", include(of_a_run))]
