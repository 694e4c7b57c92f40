"""Publishes a worker's snapshots, and runs the site-wide tasks of its policy.

These are two jobs, so that a long trigger holds up no snapshot. They take turns with the policy's
state, and neither keeps its turn while it waits for the store's lock or works out a task.
"""

import time

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.training import WEIGHTS
from wsdm_adapt.asl import Effects, PolicyError
from wsdm_adapt.engine.policy.facts import FactWriter
from wsdm_adapt.engine.policy.sync import POLICY_REVISIONS
from wsdm_adapt.engine.policy.tasks import Task
from wsdm_adapt.errors import StoreError
from wsdm_adapt.native import new_lock, sleep
from wsdm_adapt.store import Database, views
from wsdm_adapt.store.database import LEASE_SECONDS
from wsdm_adapt.store.overrides import OVERRIDES
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker

# Recent sessions are sorted afresh for each snapshot, which takes longer as they grow. The longest
# rest still lets a view reach every worker within two seconds.
_SHARE = 1 / 100
_LONGEST_REST_SECONDS = 0.9
# Neither a worker's start nor `sync` waits for a task that has taken this long.
_LONG_CPU_SECONDS = 0.3
_LONG_SECONDS = 1


class _Cancelled(BaseException):
    """Ends a task early. No policy can catch it."""


class SnapshotJobs:
    """Makes each snapshot from `worker.archive`, the store and the policy."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._policy = worker.policy.state
        self._writer = FactWriter()
        self._store_id = ""
        self._caught_up_with: object = None
        self._turn = new_lock()
        worker.scheduler.add(
            Job(
                "the snapshot",
                self._refresh,
                period=POLL_SECONDS,
                watches=(worker.ARCHIVE, views.VIEWS, WEIGHTS, OVERRIDES, *POLICY_REVISIONS),
                share=_SHARE,
                longest_rest=_LONGEST_REST_SECONDS,
            )
        )
        self._tasks_job = worker.scheduler.add(
            Job("the policy's triggers", self._run_tasks, period=POLL_SECONDS, is_slow=True)
        )
        worker.on_start += [self._catch_up, self._start_tasks]
        worker.after_start.append(self._publish_without_store)
        worker.on_fork.append(self._after_fork)

    def _refresh(self, context: JobContext) -> None:
        state = self._worker.watcher.state
        inputs = self._worker.archive, state
        if state is None or inputs == self._caught_up_with:
            # The policy's files, or this worker's requests, may still have changed something.
            self._publish_without_store()
        else:
            try:
                with self._worker.store.connect(self) as db:
                    self._catch_up(db)
            except StoreError:
                self._publish_without_store()
                raise
            # Without a policy in force, it would next be activated in memory and not by the store.
            self._caught_up_with = inputs if self._policy.active else None
        if self._policy.has_proposal:
            self._worker.scheduler.wake(self._tasks_job)

    def _catch_up(self, db: Database) -> None:
        worker = self._worker
        if not ((archive := worker.archive) and (state := worker.watcher.state)):
            return
        with self._turn:
            if self._store_id not in ("", state.revision.store):
                self._policy.forget_store()
            is_first, self._store_id = self._store_id != state.revision.store, state.revision.store
            worker.publisher.catch_up(db, archive, state, worker.clock())
            worker.publisher.publish(db, archive, state.revisions)
        if is_first:
            worker.wake_watchers_of(worker.SNAPSHOT)

    def _publish_without_store(self) -> None:
        if archive := self._worker.archive:
            with self._turn:
                self._worker.publisher.publish(None, archive)

    def _start_tasks(self, db: Database) -> None:
        self._work_off(db, JobContext(), is_starting=True)

    def _run_tasks(self, context: JobContext) -> None:
        if not (self._store_id and self._policy.has_tasks()):
            return
        try:
            with self._worker.store.connect(self._tasks_job) as db:
                self._work_off(db, context, is_starting=False)
        except StoreError:
            # A policy that could not be stored is activated in memory.
            self._publish_without_store()
            raise

    def _work_off(self, db: Database, context: JobContext, *, is_starting: bool) -> None:
        """Run the tasks that are due, until there are none or another worker gets there first."""
        policy, publisher = self._policy, self._worker.publisher
        deadline = time.monotonic() + _LONG_SECONDS
        try:
            while True:
                with self._turn:
                    if (archive := publisher.archive) is None:
                        return
                    snapshot = publisher.publish(db, archive)
                    task, generation = policy.next_task(db, snapshot), policy.generation
                if task is None:
                    return
                is_late = is_starting and time.monotonic() > deadline
                if policy.active and (context.is_cancelled or is_late):
                    raise _Cancelled
                if (effects := self._work(task, generation, context, is_starting)) is not None:
                    policy.reports.errors(task.run.errors)
                    if not self._store(db, task, effects, snapshot.archive):
                        with self._turn:
                            policy.triggers.end_tick()
                            publisher.publish(db, publisher.archive or archive)
                        return
        except BaseException as error:
            with self._turn:
                policy.triggers.restart()
            if not isinstance(error, _Cancelled):
                raise
        finally:
            policy.triggers.release_lease()

    def _work(
        self, task: Task, generation: int, context: JobContext, is_starting: bool
    ) -> Effects | None:
        """Return what the task does, or None for an activation that fails."""
        policy, began, computed = self._policy, time.monotonic(), time.thread_time()
        renewed = began

        def pause() -> None:
            nonlocal renewed
            if time.monotonic() > renewed + LEASE_SECONDS / 3:
                renewed = time.monotonic()
                policy.triggers.renew_lease()
            is_long = time.thread_time() - computed > _LONG_CPU_SECONDS
            is_long = is_long or time.monotonic() - began > _LONG_SECONDS
            # With no policy in force yet, there is nothing better to do than wait.
            context.is_detached = is_long and policy.active is not None
            is_unwanted = context.is_cancelled or policy.generation != generation
            if is_unwanted or (is_starting and context.is_detached):
                raise _Cancelled
            # Otherwise a request would wait 5 ms for the interpreter lock, each time it needs it.
            sleep(0)

        task.run.pause_with(pause)
        try:
            effects = task.work()
        except PolicyError as error:
            with self._turn:
                if policy.generation == generation:
                    policy.reject_proposal(error)
            return None
        finally:
            context.is_detached = False
        return effects if policy.generation == generation else None

    def _store(self, db: Database, task: Task, effects: Effects, archive: Archive) -> bool:
        """Store what the task did, and return False if another worker has done it."""
        if (kept := task.to_store(db, effects)) is None:
            return True
        if self._writer.save(db, archive.model, kept, self._policy.now(), lambda: task.claim(db)):
            self._policy.reports.alerts(kept.alerts)
            return True
        return False

    def _after_fork(self) -> None:
        self._turn = new_lock()
