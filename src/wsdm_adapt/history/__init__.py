"""Who viewed what, as immutable arrays that workers can share.

A `ViewLog` is arranged into a `Segment`, in which each session is a *row*. A `History` joins a
large old segment and a small recent one. A `Cohort` is some of its sessions, and an `Overlap`
counts how many of some nodes each of them viewed.
"""

from wsdm_adapt.history.cohort import AllSessions, BitCohort, Cohort
from wsdm_adapt.history.history import History
from wsdm_adapt.history.log import Steps, ViewLog
from wsdm_adapt.history.overlap import Overlap
from wsdm_adapt.history.segment import Segment

__all__ = [
    "AllSessions",
    "BitCohort",
    "Cohort",
    "History",
    "Overlap",
    "Segment",
    "Steps",
    "ViewLog",
]
