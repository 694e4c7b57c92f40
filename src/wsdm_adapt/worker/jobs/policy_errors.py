"""Stores the errors that the policy raised in this worker, for the console to show."""

import re

from wsdm_adapt.store import policy_errors
from wsdm_adapt.store.policy_errors import LiveError
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.page import clean
from wsdm_adapt.worker.scheduler import Job, JobContext
from wsdm_adapt.worker.worker import Worker

_SECONDS_BETWEEN_WRITES = 2
_LONGEST_CAUSE = 500
# A cause may name a session, which must not outlast its erasure here.
_SESSION_KEY = re.compile(r"[0-9a-f]{12,}")


def add_policy_error_job(worker: Worker) -> None:
    """Add the job. Errors that it cannot store are dropped, since the log has them too."""

    def run(context: JobContext) -> None:
        now, errors = int(worker.clock() * MICROSECONDS), []
        for (version, at), (cause, count) in worker.policy.state.reports.take_errors().items():
            cause = _SESSION_KEY.sub("…", clean(cause, _LONGEST_CAUSE))
            errors.append(LiveError(version, *at, cause, count, now))
        if errors:
            with worker.store.connect(run) as db:
                policy_errors.add(db, errors)

    worker.scheduler.add(Job("the policy's errors", run, period=_SECONDS_BETWEEN_WRITES))
