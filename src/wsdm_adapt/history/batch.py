"""Sessions on their way between a file and the store."""

from collections.abc import Sequence
from typing import NamedTuple

from wsdm_adapt.arrays import Ints


class SessionBatch(NamedTuple):
    """The sessions' names, and three arrays with one entry for each view."""

    names: Sequence[str]
    session: Ints  # a position in `names`
    time: Ints  # microseconds
    node: Ints  # `page.node`
