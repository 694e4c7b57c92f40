from contextlib import suppress
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsdm_adapt.ingest.times import TimeError, read_time, write_times

MOMENT = 1_711_893_900_000_000  # 31 March 2024, 14:05 UTC


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-31T14:05:00Z",
        "2024-03-31 14:05",
        "2024-03-31T16:05:00.000+02:00",
        "2024-03-31 14:05:00 UTC",
        "2024-03-31 16:05:00 +0200",
        "2024/3/31 14:05",
        "20240331T140500Z",
        "20240331140500",
        "1711893900",
        "1711893900,0",
        "1.711893900E+09",
        "1,711,893,900",
        "1711893900000",
        "1711893900000000",
        "1711893900000000000",
        "31/Mar/2024:10:05:00 -0400",
        "Sun, 31 Mar 2024 14:05:00 GMT",
        "March 31, 2024 2:05 PM",
        "Sun Mar 31 2024 16:05:00 GMT+0200 (Central European Summer Time)",
        "31/03/2024 14:05",
        "31-3-2024 14:05",
        "31.3.24, 2:05:00 pm",
    ],
)
def test_spellings_of_one_moment(text):
    assert read_time(text, day_first=True) == MOMENT


@pytest.mark.parametrize(
    "text", ["2024-03-31 14:05:07.25 UTC", "31 Mar 2024 7:35:07.250 PM +05:30", "1711893907250.0"]
)
def test_seconds_and_their_fractions_are_kept(text):
    assert read_time(text) == MOMENT + 7_250_000


def test_the_zone_applies_only_without_an_offset():
    brussels = ZoneInfo("Europe/Brussels")
    assert read_time("2024-03-31 16:05", brussels) == MOMENT
    assert read_time("2024-03-31 14:05Z", brussels) == MOMENT


@pytest.mark.parametrize(
    "text",
    [
        *("14:05", "soon", "-5", "nan", "1.71189E+09", "9999-01-01", "2024-02-30", "9" * 30),
        *("01/02/2024", "1-02-2024", "14:05 01/02/2024"),
        *("2024-03-31 14:05 CST", "2024-03-31 14:05 +99", "2024-03-31 14:05:00 05:30"),
    ],
)
def test_what_is_doubtful_is_refused(text):
    with pytest.raises(TimeError):
        read_time(text)


@given(st.integers(0, 4 * 10**15))
def test_written_times_read_back(microseconds):
    assert read_time(*write_times(np.array([microseconds]))) == microseconds


@given(st.text("0123456789-/.,:+ TZE", max_size=24), st.booleans())
def test_any_text_is_a_time_or_is_refused(text, day_first):
    with suppress(TimeError):
        assert 0 <= read_time(text, day_first=day_first) < 4.2e15
