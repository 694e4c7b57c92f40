from tests.support.goal_sites import analyse
from wsdm_adapt.goal.feedback import FeedbackEvent, GoalMark, Grade, Rating
from wsdm_adapt.goal.ratings import rating_report
from wsdm_adapt.text import PageText, Passage

TEXTS = "whales krill ocean songs", "whales krill ocean nets", "lava basalt ocean ash"
GOAL, NEAR, FAR = range(3)
LEXICON = analyse([PageText("", "en", (Passage(text),)) for text in TEXTS])


def report(sessions, *items):
    events = [FeedbackEvent(0, time, item) for time, item in enumerate(items)]
    return rating_report(dict.fromkeys(range(sessions), events), lambda: LEXICON)


def verdicts(sessions, best, worst):
    ratings = Rating(best, Grade.FULLY_ANSWERED, []), Rating(worst, Grade.IRRELEVANT, [])
    return [test.verdict for test in report(sessions, *ratings, GoalMark(GOAL)).likeness]


def test_a_measure_separates_the_grades_only_on_enough_sessions_and_in_the_right_direction():
    assert verdicts(8, NEAR, FAR) == ["separates"] * 4
    assert verdicts(8, FAR, NEAR) == ["reversed"] * 4
    assert verdicts(4, NEAR, FAR) == ["too few"] * 4


def test_the_goal_page_is_not_compared_with_itself():
    assert verdicts(8, GOAL, FAR) == ["too few"] * 4


def test_shares_count_only_the_latest_rating_of_a_page():
    grades = (NEAR, Grade.IRRELEVANT), (FAR, Grade.IRRELEVANT), (NEAR, Grade.SOMEWHAT)
    [model] = report(3, *(Rating(page, grade, []) for page, grade in grades)).models
    assert (model.model, model.ratings, model.sessions) == ("not recorded", 6, 3)
    assert model.shares["Somewhat"] == model.shares["Irrelevant"] == model.related == 0.5
