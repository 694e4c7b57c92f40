"""Turns conversions into what `blend` learns from: each session's goal, and each page's lift."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment
from wsdm_adapt.history.conversions import (
    Conversions,
    conversion_lift,
    credit_pages,
    ending_at_goals,
)
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.visits import page_nodes
from wsdm_adapt.text import Corpus


class GoalEvidence(NamedTuple):
    """The sessions for `blend` to count and train on, and what its tables gain."""

    sessions: Segment
    tables: Bundle


def goal_evidence(
    sessions: Segment, conversions: Conversions, sitemap: Model, corpus: Corpus
) -> GoalEvidence:
    """Return what the goals add to these sessions. Until one is reached, that is nothing."""
    if not (len(conversions.session) or len(conversions.listed_goals)):
        return GoalEvidence(sessions, {})
    receipts = np.flatnonzero(corpus.attributes.having("kind", "receipt"))
    conversions = conversions._replace(never_offered=np.append(conversions.never_offered, receipts))
    page_of = page_nodes(sitemap)
    credits = credit_pages(sessions, conversions, page_of)
    if not len(credits.row):
        return GoalEvidence(sessions, {})
    lift = conversion_lift(sessions, credits, page_of)
    return GoalEvidence(ending_at_goals(sessions, credits), {"conversion_lift": lift})
