"""When a timed trigger runs. All times are UTC."""

from datetime import UTC, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from wsdm_adapt.asl import syntax as s

_LONGEST_MONTH_SECONDS = 31 * 86_400


def next_occurrence(
    cause: s.Time, activated: datetime, last_run: datetime | None
) -> datetime | None:
    """Return when the trigger is next due, or None if it never is again.

    Occurrences that were missed before `last_run` are dropped.
    """
    if last_run and (isinstance(cause, s.OnDate) or not cause.repeats):
        return None
    now = last_run or activated
    midnight = datetime.combine(now.date(), time(), UTC)
    match cause:
        case s.OnDate():
            start = datetime.combine(cause.day, time(), UTC)
            return start if start >= activated else None
        case s.OnWeekday():
            return midnight + timedelta(days=(cause.weekday - now.weekday() - 1) % 7 + 1)
        case s.OnMonth():
            year = now.year + (now.month >= cause.month)
            return midnight.replace(year=year, month=cause.month, day=1)
        case s.After():
            period = relativedelta(months=cause.months, seconds=cause.seconds)
            longest = cause.months * _LONGEST_MONTH_SECONDS + cause.seconds
            # Multiples count from activation, so that a short month shifts no later one.
            count = max(int((now - activated).total_seconds() // longest), 1)
            while (occurrence := activated + period * count) <= now:
                count += 1
            return occurrence
