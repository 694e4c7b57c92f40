"""Who viewed what, as immutable arrays that workers can share."""

from wsdm_adapt.history.cohort import BitCohort, Cohort, Everyone
from wsdm_adapt.history.history import History
from wsdm_adapt.history.log import Steps, ViewLog
from wsdm_adapt.history.overlap import Overlap
from wsdm_adapt.history.segment import Segment

__all__ = ["BitCohort", "Cohort", "Everyone", "History", "Overlap", "Segment", "Steps", "ViewLog"]
