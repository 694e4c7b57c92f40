from datetime import UTC, datetime

import pytest

from wsdm_adapt.asl.parser import parse_policy
from wsdm_adapt.asl.schedule import next_occurrence

# A Friday.
ACTIVATED = datetime(2031, 1, 31, 9, 30, tzinfo=UTC)


def cause_of(time):
    return parse_policy(f"when {time} do alert(1)", "p").clauses[0].cause


@pytest.mark.parametrize(
    ("time", "first_three"),
    [
        ("3 March 2031", ["2031-03-03 00:00"]),
        ("31 January 2031", []),
        ("2 hours 30 minutes from now", ["2031-01-31 12:00"]),
        ("every 7 days", ["2031-02-07 09:30", "2031-02-14 09:30", "2031-02-21 09:30"]),
        ("every 1 months", ["2031-02-28 09:30", "2031-03-31 09:30", "2031-04-30 09:30"]),
        ("1 years 1 months 1 weeks", ["2032-03-07 09:30"]),
        ("Friday", ["2031-02-07 00:00"]),
        ("every Saturday", ["2031-02-01 00:00", "2031-02-08 00:00", "2031-02-15 00:00"]),
        ("January", ["2032-01-01 00:00"]),
        ("every June", ["2031-06-01 00:00", "2032-06-01 00:00", "2033-06-01 00:00"]),
    ],
)
def test_occurrences(time, first_three):
    found, last = [], None
    while len(found) < 3 and (last := next_occurrence(cause_of(time), ACTIVATED, last)):
        found.append(f"{last:%Y-%m-%d %H:%M}")
    assert found == first_three


def test_a_late_run_keeps_to_the_original_rhythm():
    late = datetime(2040, 5, 5, 5, 5, tzinfo=UTC)
    assert next_occurrence(cause_of("every 1 hours"), ACTIVATED, late) == late.replace(minute=30)
