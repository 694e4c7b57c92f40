"""Natives that read the recorded sessions."""

import numpy as np

from wsdm_adapt.asl.natives.table import function
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import NodeSet, Session


@function("trail")
def trail(run: Run, session: Session) -> NodeSet:
    latest_first = dict.fromkeys(reversed(run.views_of(session)))
    nodes = np.array(list(latest_first)[::-1], np.int64)
    return NodeSet(run.model, nodes[run.model.alive[nodes]])
