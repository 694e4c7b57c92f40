"""The names, order and scales of the signals. Tables, requests and weights all follow them."""

from typing import NamedTuple

# Counts are kept as log(1 + count) / COUNT_SCALE, which stays below 1 up to 160,000.
COUNT_SCALE = 12

# How a page p is related to a candidate c. Counts are kept as logarithms, the rest as roots.
PAIR_COUNTS = (
    "next",  # sessions and anonymous steps that went from p straight to c
    "later",  # sessions that reached c two or more clicks after p, less for each click
    "earlier",  # the same from c to p
    "ended",  # sessions through p that ended at c
    "both",  # sessions that saw both pages, less for each click between them
)
PAIR_SHARES = (
    "next_share",  # `next` as a share of all moves from p
    "together",  # co-visits, over the popularity of both pages
    "together_lately",  # co-visits as a share of all of p's, with more weight on new sessions
    "walk",  # two steps along co-visits
    "walk_close",  # two steps along `together`
    "walk_long",  # three steps along co-visits
    "onward",  # two steps along `next`
    "link",  # p links to c
    "link_place",  # how early on p that link is
    "below",  # c is a child of p in the sitemap
    "backlink",  # c links to p, or is its parent
    "two_links",  # the chance that two random clicks lead from p to c
    "linked_beside",  # pages that link to p link to c too
    "links_shared",  # p and c link to the same pages
    "nearby",  # c is listed near p in the sitemap
    "words",  # TF-IDF similarity
    "related",  # the chance that p's author would recommend c, going by their content
    "sequel",  # c is the part after p in a series
)
PAIRS = PAIR_COUNTS + PAIR_SHARES

# LSA similarity between something about p and something about c.
SUBJECTS_OF_PAGE = (
    "text",  # p's own text
    "links",  # the pages that p links to
    "nexts",  # the pages that visitors opened from p
    "goals",  # the pages where sessions through p ended
)
SUBJECTS_OF_CANDIDATE = (
    "text",
    "ways_in",  # the pages that link to c or led sessions to it, and c's finer topics
)

# The part that p plays in the visitor's trail. Each signal above is taken once for each.
ROLES = (
    "last",
    "previous",  # the page that the last one was reached from, leaving out dead ends
    "first",
    "trail",  # all pages before the last, newer ones more
    "backed",  # pages that the visitor backed out of
)

# About the candidate alone. These order candidates, and never make a page one.
FACT_COUNTS = (
    "popularity",
    "popularity_lately",
    "endings",
    "endings_lately",
    "links_in",
    "links_out",
    "visits",  # those that saw another page too
)
# `newness` is 1 for a page that has had no chance of traffic, and falls to 0 as it gets that.
FACTS = (*FACT_COUNTS, "ending_rate", "newness")

# The same for all candidates: they tell the hidden layer which signals to trust.
CONTEXT = ("length", "just_arrived", "came_back")


class Layout(NamedTuple):
    """What one recommender's tables hold."""

    pairs: tuple[str, ...]
    subjects_of_page: tuple[str, ...]
    facts: tuple[str, ...]
    # The facts of the last page that join CONTEXT.
    facts_of_last: tuple[str, ...]

    @property
    def signals(self) -> tuple[str, ...]:
        """Return the names of all signals, in the order of their columns."""
        return (
            *(f"{role}.{pair}" for role in ROLES for pair in self.pairs),
            *(
                f"{role}.{ours}_like_{theirs}"
                for theirs in SUBJECTS_OF_CANDIDATE
                for role in ROLES
                for ours in self.subjects_of_page
            ),
            *(f"candidate.{fact}" for fact in self.facts),
            *(f"visit.{name}" for name in CONTEXT),
            *(f"visit.last_{fact}" for fact in self.facts_of_last),
        )


BLEND = Layout(PAIRS, SUBJECTS_OF_PAGE, FACTS, ("popularity", "links_out", "visits", "newness"))
SIGNALS = BLEND.signals
