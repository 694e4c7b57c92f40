"""Logs what to change when the traffic's outcomes, or the app's answers to us, stop us working."""

from wsdm_adapt.engine.notices import log
from wsdm_adapt.engine.outcome_advice import outcome_advice
from wsdm_adapt.store.readings import REFUSAL
from wsdm_adapt.worker.scheduler import Job, JobContext
from wsdm_adapt.worker.worker import Worker

_SECONDS_BETWEEN_CHECKS = 300


class OutcomeAdviceJob:
    """Logs each piece of advice once, when it begins to apply."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._logged: str | None = None
        job = Job("outcomes", self._run, period=_SECONDS_BETWEEN_CHECKS, watches=[REFUSAL])
        worker.scheduler.add(job)

    def _run(self, context: JobContext) -> None:
        worker = self._worker
        with worker.store.connect(self) as db:
            advice = outcome_advice(worker.config, db, worker.clock())
        if advice and advice != self._logged:
            log.warning("%s", advice)
        self._logged = advice
