"""A worker's copy of the journal, and the model that results from it."""

from collections.abc import Iterable, Mapping

from wsdm_adapt.asl.facts import Edit
from wsdm_adapt.model import Change, Model
from wsdm_adapt.store import Database, policy_journal


class Journal:
    """Applies the permanent changes that policies have made to a model."""

    def __init__(self) -> None:
        self.vetoed: frozenset[Change] = frozenset()
        # Made on this worker, and not in the store yet.
        self.unsaved: list[Edit] = []
        self._stored: list[Change] = []
        self._last_number = 0
        self._revisions: dict[str, int] = {}
        self._base: Model | None = None
        self._applied = 0
        self._adapted: Model | None = None
        self._with_unsaved: tuple[Model, list[Edit], Model] | None = None

    def follow(self, db: Database, revisions: Mapping[str, int]) -> None:
        """Read the changes and vetoes that are new."""
        if self._is_behind(policy_journal.VETOES, revisions):
            self.vetoed, self._adapted = policy_journal.vetoed(db), None
        if self._is_behind(policy_journal.CHANGES, revisions):
            for entry in policy_journal.entries(db, self._last_number):
                self._stored.append(entry.change)
                self._last_number = entry.number
        self._revisions = dict(revisions)

    def _is_behind(self, name: str, revisions: Mapping[str, int]) -> bool:
        return self._revisions.get(name) != revisions.get(name)

    def forget_store(self) -> None:
        self._stored, self._last_number, self._revisions = [], 0, {}
        self.vetoed, self._adapted = frozenset(), None

    def adapt(self, base: Model) -> Model:
        """Return the changed model: the same object for as long as nothing changes."""
        model = self._as_stored(base)
        if not self.unsaved:
            return model
        if self._with_unsaved is None or self._with_unsaved[:2] != (model, self.unsaved):
            changed = self._apply(model, (edit.change for edit in self.unsaved))
            self._with_unsaved = model, [*self.unsaved], changed
        return self._with_unsaved[2]

    @property
    def renamed(self) -> Mapping[str, str]:
        """Return the current id of each page that has moved, by its old one."""
        return self._base.renamed if self._base else {}

    def latest(self) -> Model:
        assert self._base is not None
        return self.adapt(self._base)

    def still_to_make(self, edits: Iterable[Edit]) -> list[Edit]:
        """Return the edits that would change something. Several workers may make the same."""
        assert self._base is not None
        model = self._as_stored(self._base).fork()
        return [
            edit for edit in edits if edit.change not in self.vetoed and model.apply(edit.change)
        ]

    def _as_stored(self, base: Model) -> Model:
        if self._adapted is None or base is not self._base:
            self._base, self._adapted, self._applied = base, base, 0
        if self._applied < len(self._stored):
            self._adapted = self._apply(self._adapted, self._stored[self._applied :])
            self._applied = len(self._stored)
        return self._adapted

    def _apply(self, model: Model, changes: Iterable[Change]) -> Model:
        fork = model.fork()
        done = [fork.apply(change) for change in changes if change not in self.vetoed]
        return fork if any(done) else model
