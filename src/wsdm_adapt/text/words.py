"""Text to terms: stems without stop words, and character pairs where a script has no spaces."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import Stemmer
import stopwordsiso

MAX_WORD = 40

# The stock list for English also has "course", "research", "system" and "web", which are whole
# sites' subjects. These are only the words of grammar. Rarity weighs all others.
_ENGLISH_STOP_WORDS = frozenset(
    """
    about after all also am an and any are as at be because been before being between both but by
    can could did do does each either for from had has have he her here him his how if in into is
    it its ll may me might more most must my no nor not of on only or other our out over re shall
    she should so some such than that the their them then there these they this those through to
    too under up us ve very was we were what when where which while who whom whose why will with
    would you your
    """.split()  # noqa: SIM905
)

# Thai, Lao, Burmese, Khmer, kana and Han.
_UNSPACED_LETTER = (
    r"[\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff"
    r"\U00020000-\U0003134f]"
)
# `re` skips ahead to a first letter that is written out, but not to one under a `+`.
_UNSPACED = re.compile(f"{_UNSPACED_LETTER}{_UNSPACED_LETTER}*")
# `\w` leaves out combining marks, which would cut Hebrew, Arabic and Indic words into pieces.
# ASCII is listed first because it is then found by a table.
_WORD = re.compile(
    r"[a-z0-9_\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]{2,}"
)


def count_words(text: str) -> Counter[str]:
    """Return how often each lower-case word occurs. Unspaced scripts count in character pairs."""
    text = unicodedata.normalize("NFKC", text).lower()
    runs = [] if text.isascii() else _UNSPACED.findall(text)
    words = Counter(run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1)))
    words.update(_WORD.findall(_UNSPACED.sub(" ", text) if runs else text))
    return words


def likeliest_language(texts: Iterable[str]) -> str:
    """Return the language whose stop words cover most of the texts."""
    common = count_words(" ".join(texts)).most_common(100)

    def coverage(language: str) -> int:
        stop_words = stopwordsiso.stopwords(language)
        return sum(count for word, count in common if word in stop_words)

    language: str = max(["en", *sorted(stopwordsiso.langs())], key=coverage)
    return language


class TermNumbers(dict[str, int]):
    """Maps the words of one language to numbers in a shared vocabulary; -1 for a stop word."""

    def __init__(self, language: str, vocabulary: dict[str, int]) -> None:
        code = language.partition("-")[0]
        code = "no" if code in ("nb", "nn") else code
        self.language = language
        self._vocabulary = vocabulary
        self._stop_words = _ENGLISH_STOP_WORDS if code == "en" else stopwordsiso.stopwords(code)
        try:
            self._stem = Stemmer.Stemmer(code, 0).stemWord
        except KeyError:
            self._stem = str

    def __missing__(self, word: str) -> int:
        if word in self._stop_words or word.isdigit() or len(word) > MAX_WORD:
            number = -1
        else:
            number = self._vocabulary.setdefault(self._stem(word), len(self._vocabulary))
        self[word] = number
        return number
