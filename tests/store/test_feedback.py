import json

import pytest

from tests.support.sites import FIRST_START, import_trails, make_site, run
from wsdm_adapt.config import load_config
from wsdm_adapt.goal.feedback import (
    FeedbackEvent,
    GoalMark,
    Grade,
    PairwiseChoice,
    Rating,
    SearchResult,
    SiteSearch,
    WordChoice,
)
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.model import model_from_urls
from wsdm_adapt.store import open_store
from wsdm_adapt.store.whole_sessions import delete_sessions

pytestmark = pytest.mark.usefixtures("either_store")

URLS = ["/", "/a", "/b"]
MODEL = model_from_urls(URLS)
ITEMS = [
    GoalMark(1),
    WordChoice(["whale", "海洋"], ["海洋"]),
    Rating(-1, Grade.REMOTE, ["whale"]),
    PairwiseChoice(2, 1),
    SiteSearch(["whale"], [SearchResult(2, ["orca"], ["hunt"])], [SearchResult(0, ["home"], [])]),
]
EVENTS = [FeedbackEvent(7, time, item) for time, item in enumerate(ITEMS)]


def test_events_come_back_as_they_were_and_are_stored_once(tmp_path):
    with open_store(load_config(make_site(tmp_path, URLS))) as db:
        assert feedback.add(db, MODEL, EVENTS[::-1]) == len(EVENTS)
        last_id, _ = feedback.read_after(db, MODEL, 0, 0)
        other = FeedbackEvent(8, 0, GoalMark(2))
        assert feedback.add(db, MODEL, [*EVENTS, other, other]) == 1
        assert feedback.read(db, MODEL) == {7: EVENTS, 8: [other]}
        assert feedback.read_after(db, MODEL, last_id, 0)[1] == {8: [other]}
        delete_sessions(db, [7])
        assert feedback.read(db, MODEL) == {8: [other]}


def test_a_later_answer_replaces_one_of_format_1_and_an_earlier_one_does_not(tmp_path):
    with open_store(load_config(make_site(tmp_path, URLS))) as db:
        assert not feedback.has_ratings(db)
        with db.transaction():
            db.insert_rows("feedback (session, time, remark)", [(7, 5, '["rating","/a",1,["x"]]')])
        last_id, old = feedback.read_after(db, MODEL, 0, 0)
        assert old == {7: [FeedbackEvent(7, 5, Rating(1, Grade.REMOTE, ["x"]))]}
        events = [FeedbackEvent(7, time, Rating(1, Grade(time // 2), [], "m")) for time in (8, 6)]
        for event in events:
            feedback.add_answer(db, MODEL, event, 1)
        assert feedback.has_ratings(db)
        assert feedback.read_ratings(db, MODEL) == {7: events[:1]}
        assert feedback.read_after(db, MODEL, last_id, 0)[1] == {7: events[:1]}
        assert [time for _, time, _ in feedback.stored_rows(db)] == [8]


def test_pages_are_found_again_in_another_sitemap(tmp_path):
    with open_store(load_config(make_site(tmp_path, URLS))) as db:
        feedback.add(db, MODEL, [EVENTS[3]])
        assert feedback.read(db, model_from_urls(["/", "/b"]))[7][0].item == PairwiseChoice(1, -1)


def test_import_goals_marks_stored_views_and_counts_the_other_rows(tmp_path):
    config = make_site(tmp_path, URLS)
    import_trails(config, [["/", "/a", "/b"]])
    name = f"s{FIRST_START}"
    rows = [(name, "/a", 1), (name, "/b", 1), ("other", "/a", 1), (name, "/gone", 2)]
    lines = [f"{session},{url},{FIRST_START + second}" for session, url, second in rows]
    (tmp_path / "goals.csv").write_text("\n".join(["session,url,time", *lines]))
    arguments = "import", "goals", tmp_path / "goals.csv", "-c", config
    report = json.loads(run(*arguments, "--json").stdout)
    assert report == {"goals": 1, "already_stored": 0, "no_such_view": 2, "unmatched": 1}
    assert "Marked 0 goal pages" in run(*arguments).stdout
    with open_store(load_config(config)) as db:
        [[event]] = feedback.read(db, MODEL).values()
    assert event[1:] == ((FIRST_START + 1) * 10**6, GoalMark(1))
