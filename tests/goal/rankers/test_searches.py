from wsdm_adapt.goal.feedback import FeedbackEvent, GoalMark, Grade, Rating, SiteSearch
from wsdm_adapt.goal.rankers.searches import PageRoles, SessionSteps

WHALES, MARS = SiteSearch(["whale"], []), SiteSearch(["mar"], [])


def visit(*timeline, **roles):
    times = [time for time, item in enumerate(timeline) if isinstance(item, int)]
    events = [
        FeedbackEvent(1, time, item) for time, item in enumerate(timeline) if time not in times
    ]
    return SessionSteps.of([timeline[time] for time in times], times, events, PageRoles(**roles))


def searches(*timeline, **roles):
    return list(visit(*timeline, **roles).searches())


def test_the_next_search_keeps_the_earlier_trail():
    assert searches(1, 2, GoalMark(2), 3, 4, GoalMark(4)) == [([1], 2), ([1, 2, 3], 4)]


def test_the_trail_is_cut_back_to_the_page_that_the_visitor_returns_to():
    found = searches(1, 2, 3, 4, GoalMark(4), 2, 5, GoalMark(5))
    assert found == [([1, 2, 3], 4), ([1, 2], 5)]


def test_a_return_within_a_search_cuts_nothing():
    assert searches(1, 2, 1, 3, GoalMark(3)) == [([1, 2, 1], 3)]


def test_a_new_query_straight_after_a_goal_starts_afresh():
    assert searches(1, WHALES, 2, GoalMark(2), MARS, 3, GoalMark(3))[1] == ([MARS], 3)
    assert searches(1, 2, GoalMark(2), 3, MARS, 4, GoalMark(4))[1] == ([1, 2, 3, MARS], 4)


def test_going_back_to_the_same_results_keeps_the_trail():
    assert searches(1, WHALES, 2, GoalMark(2), WHALES, 3, GoalMark(3))[1] == ([1, WHALES], 3)


def test_a_goal_is_never_part_of_its_own_search():
    assert searches(1, 2, 3, 2, GoalMark(2)) == [([1], 2)]
    assert searches(1, GoalMark(1), 2) == []


def test_patterns_and_full_answers_make_goals():
    assert searches(1, 2, 2, 3, is_goal={2}.__contains__) == [([1], 2)]
    assert searches(1, Rating(2, Grade.FULLY_ANSWERED, []), 2) == [([1], 2)]
    assert searches(1, 2, Rating(2, Grade.SOMEWHAT, [])) == []
    assert searches(1, 2, GoalMark(7), GoalMark(-1)) == []


def test_search_pages_and_pages_outside_the_sitemap_are_no_steps():
    assert visit(1, 9, -1, 2, is_search={9}.__contains__).steps == [1, 2]


def test_without_labels_the_last_page_is_the_goal_from_its_first_view():
    assert list(visit(1, 2, 3, 2, WHALES).ending_at_last_page().searches()) == [([1], 2)]


def test_views_that_are_not_stored_yet_follow_the_events():
    assert SessionSteps.of([1, 2, 3], [10], [FeedbackEvent(1, 11, WHALES)], PageRoles()).steps == [
        1,
        WHALES,
        2,
        3,
    ]
