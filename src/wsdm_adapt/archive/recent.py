"""The sessions that are newer than the archive, as every worker's views arrive.

They are the archive's open sessions and all live views after its revision, sorted afresh into a
small segment whenever there are more. No session is both in that segment and in the archive's.
"""

import numpy as np

from wsdm_adapt.archive.archive import Archive, StoreRevision
from wsdm_adapt.history import History, Segment, ViewLog
from wsdm_adapt.store import Database
from wsdm_adapt.store.traffic import TrafficReader


class RecentSessions:
    """Holds the history that an archive and the views since make together."""

    def __init__(self, archive: Archive, previous: "RecentSessions | None" = None) -> None:
        self.archive = archive
        self._views = archive.open_views
        self._last_view_id = archive.revision.views
        self._reader: TrafficReader = TrafficReader(archive.sitemap)
        if previous and previous.archive.fits(archive.sitemap, archive.revision):
            self._reader = previous._reader  # which knows the store's numbers for nodes
        self.history = self._arrange()

    def catch_up(self, db: Database, revision: StoreRevision) -> None:
        """Read the live views up to this revision."""
        if revision.store != self.archive.revision.store or revision.views <= self._last_view_id:
            return
        new = self._reader.read_live_between(db, self._last_view_id, revision.views)
        # A view that was held up past its session's end waits for the next archive.
        ended = self.archive.base.sorted_keys
        if len(ended):
            nearest = ended[np.minimum(ended.searchsorted(new.session), len(ended) - 1)]
            new = new.select(nearest != new.session)
        self._views, self._last_view_id = ViewLog.join([self._views, new]), revision.views
        self.history = self._arrange()

    def _arrange(self) -> History:
        base = self.archive.base
        return History(base, Segment.build(self._views, base.node_count, indexed=False))
