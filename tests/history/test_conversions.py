import numpy as np
import pytest

from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.history.conversions import (
    Conversions,
    conversion_lift,
    credit_pages,
    ending_at_goals,
)

PAGE_OF = np.arange(10)


def sessions_of(trails):
    """A session's key is its place in the list, and its views are a tick apart."""
    rows = [
        (key, 100 * key + at, n) for key, each in enumerate(trails) for at, n in enumerate(each)
    ]
    log = ViewLog(*np.array(rows).T, np.zeros(len(rows), bool))
    return Segment.build(log, len(PAGE_OF), indexed=False)


def test_each_kind_of_goal_credits_the_pages_that_led_to_it():
    sessions = sessions_of([[1, 2], [1, 2, 3], [1, 2, 3, 4, 3, 5], [1, 9, 2], [9, 9, 1], [1]])
    rows = [(0, 1, 2), (0, 2, 2), (1, 101, 2), (1, 103, -1), (2, 204, -1), (2, 209, -1), (77, 0, 1)]
    credits = credit_pages(sessions, Conversions(*np.array(rows).T, np.array([9])), PAGE_OF)
    assert sorted(zip(*credits, strict=True)) == [
        (0, 2, 1),
        (1, 2, 2),
        *[(2, 2, 0.25), (2, 3, 1), (2, 4, 0.5)],
        *[(3, 1, 0.5), (3, 9, 1)],
    ]


def test_a_session_ends_at_the_page_before_its_receipt():
    sessions = sessions_of([[1, 2, 8, 9, 1], [1, 3], [1, 4, 5]])
    listed = Conversions(*np.array([(2, 201, 4)]).T, np.array([9]), np.array([8, 9]))
    ended = ending_at_goals(sessions, credit_pages(sessions, listed, PAGE_OF))
    trails = [ended.views_of(row).tolist() for row in range(3)]
    assert trails == [[1, 2, 8, 9, 1, 2], [1, 3], [1, 4, 5, 4]]


def test_lift_is_bounded_and_ignores_the_sessions_before_any_goal():
    # Every visitor of page 1 converts, one in ten of page 2, and none of page 3.
    sessions = sessions_of([[2]] * 500 + ([[1]] + [[2]] * 10 + [[3]] * 9) * 20)
    rows = np.array([(key + at, 0, 1 + at) for key in range(500, 900, 20) for at in (0, 1)])
    credits = credit_pages(sessions, Conversions(*rows.T), PAGE_OF)
    lift = conversion_lift(sessions, credits, PAGE_OF)
    assert lift[1:5].tolist() == pytest.approx([1 + 20 / (2 + 2), 1 + 20 / (20 + 2), 1, 1])
    many = credits._replace(strength=np.where(credits.page == 1, 100.0, 0))
    assert conversion_lift(sessions, many, PAGE_OF)[1] == 16
