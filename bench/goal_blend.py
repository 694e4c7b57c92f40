"""Whether goal's word scores would help blend, on Wikispeedia's validation sessions.

blend is fitted twice to the same examples: as it is, and with the word scores as more signals.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from bench.goal_sites import Site, parse_options, wikispeedia
from wsdm_adapt.evaluate.split import as_segment
from wsdm_adapt.history import Steps
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.sessions import read_sessions
from wsdm_adapt.recommend.examples import Question, collect, questions
from wsdm_adapt.recommend.goal.tables import found_by_keywords
from wsdm_adapt.recommend.goal.weights import EVERYONE, load_weights
from wsdm_adapt.recommend.goal.word_models import WordModel
from wsdm_adapt.recommend.ranker import Ranker, load_rankers
from wsdm_adapt.recommend.training import Past, adapt
from wsdm_adapt.text.lexicon import SIGNATURE_WORDS

_SCORES = 3
_SESSIONS = 5000
_HELD_OUT = 3000
_USUAL_BM25 = 30


def with_word_scores(asked: Iterable[Question], site: Site) -> Iterator[Question]:
    """BM25 for the last page's keywords, for the earlier pages', and for `query`'s four words."""
    by_keywords = np.sqrt(found_by_keywords(site.lexicon).toarray())
    model = load_weights(None)["query"][EVERYONE]
    assert isinstance(model, WordModel)
    widened = plain = None
    for question in asked:
        if question.candidates is not plain:
            plain = question.candidates
            terms = model([*plain.trail[::-1]], site.lexicon)[:SIGNATURE_WORDS]
            found, scores = site.lexicon.index.search(terms.tolist())
            searched = np.bincount(found, scores / _USUAL_BM25, site.lexicon.size)
            rows = by_keywords[plain.trail][:, plain.pages]
            more = rows[0], rows[1:].max(axis=0, initial=0), searched[plain.pages]
            widened = plain._replace(signals=np.column_stack([plain.signals, *more]).astype("f4"))
        assert widened
        yield question._replace(candidates=widened)


def main() -> None:
    options = parse_options(__doc__)
    site = wikispeedia(options)
    archive = site.archive
    source = InputFile(str(options.data / "wikispeedia" / "train.csv.gz"))
    sessions = as_segment(read_sessions(source, archive.sitemap), archive.sitemap)
    past = Past.of(sessions, Steps.empty(), archive.model, archive.corpus)
    rows = past.visits.moving().tolist()

    def asked(chosen: list[int]) -> Iterator[Question]:
        return with_word_scores(questions(past.tables_before(chosen[0]), past.visits, chosen), site)

    def widened(ranker: Ranker) -> Ranker:
        linear, hidden = (
            np.pad(ranker.linear, (0, _SCORES)),
            np.pad(ranker.hidden, [(0, _SCORES), (0, 0)]),
        )
        return ranker._replace(linear=linear, hidden=hidden)

    starts = {aim: widened(ranker) for aim, ranker in load_rankers(None).items()}
    examples = collect(asked(rows[-_HELD_OUT - _SESSIONS : -_HELD_OUT]), starts, 50_000)
    rivals = {}
    for aim, start in starts.items():
        with_words = adapt(start, examples[aim])
        examples[aim].signals[:, :, -_SCORES:] = 0
        rivals[aim] = adapt(start, examples[aim]), with_words
    hits: dict[str, list[list[bool]]] = {aim: [] for aim in starts}
    for aim, candidates, answer, weight, _ in asked(rows[-_HELD_OUT:]):
        if weight == 1:  # not the step just before the goal
            chances = [ranker.chances(candidates.signals) for ranker in rivals[aim]]
            hits[aim].append([answer >= 0 and (c > c[answer]).sum() < 5 for c in chances])
    for aim, found in hits.items():
        without, with_scores = np.array(found, float).T
        error = (with_scores - without).std() / len(without) ** 0.5
        print(
            f"{aim}@5: {without.mean():.4f} without word scores, {with_scores.mean():.4f} with them"
            f" (standard error of the difference {error:.4f})"
        )


if __name__ == "__main__":
    main()
