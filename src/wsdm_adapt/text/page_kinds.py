"""Tells pages that nobody sets out to read, such as error pages and lists of tags, from the rest.

Most of the signs could also be in a real article. So they count only on a page with little text of
its own, and only if most of the site's pages do not have them too.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from urllib.parse import unquote

from wsdm_adapt.text.page import HEADINGS, PageText, Sign

# In characters of the page's own text.
_LITTLE_TEXT = 500
_NO_TEXT = 200
_FEWEST_LINKS_OF_A_LIST = 3

_STATUS_TITLE = r"^\W* (?: (?:error|erreur|fehler|http) \W+ )? (?:{}) (?: \W*$ | \s*[-:–—|(] )"
_REFUSAL_TITLE = re.compile(
    _STATUS_TITLE.format("40[013]|50[03]")
    + r"| \b403\W+(?:error|page|not\b|forbidden) | ^access\ denied\W*$",
    re.VERBOSE,
)
_NOT_FOUND_TITLE = re.compile(
    _STATUS_TITLE.format("404|410")
    + r"""
    | \b404\W+(?:error|page|not\b) | \bnot\ found\W*$
    | \bpage\ (?:does\ not|doesn.t|no\ longer)\ exists? | \bpage\ (?:cannot|could\ not|can.t)\ be
    | nicht\ gefunden | introuvable | non\ trouvée | no\ encontrad[ao] | não\ encontrad[ao]
    | non\ trovata | niet\ gevonden | nie\ znaleziono | не\ найден | не\ знайден | bulunamadı
    | 見つかりません | 未找到 | 找不到 | 页面不存在 | 찾을\ 수\ 없 | غير\ موجودة
    """,
    re.VERBOSE,
)
# What a wiki or a manual leaves at a page's old address: "Moved: Hats", "This page has moved".
_MOVED_TITLE = re.compile(
    r"""
    ^(?:moved|redirecting|verschoben|déplacée?|movido|spostato|verplaatst) (?:\W*$|\s*:)
    | ^(?:moved|redirecting)\ (?:permanently|to\ \S*/)
    | ^(?:this\ )?(?:page|article|document)\ (?:has\ |was\ )?(?:been\ )?moved\b
    """,
    re.VERBOSE,
)


def _ending(words: str) -> re.Pattern[str]:
    """Compile a pattern for the last part of a URL's path."""
    return re.compile(rf"/(?:{words})(?:/|/index\.\w+|\.\w+)?(?:\?|$)")


_ERROR_URL = _ending(r"error[-_]?\d*|(?:page[-_]?)?not[-_]?found")
_ERROR_FILE = re.compile(r"^(?:/[a-z-]+)?/404(?:\.html?|/)$")
_SIGN_IN_URL = _ending("log[-_]?in|sign[-_]?(?:in|up)|register|password[-_]reset")
_SEARCH_URL = _ending("search|search[-_]results|suche|recherche|buscar|zoeken")
_RECEIPT_URL = _ending(
    "thank[-_]?you|danke|merci|gracias|bedankt|grazie|obrigado|receipt"
    "|(?:order|payment|checkout)[-_/](?:received|complete|confirmed|confirmation|success|thanks)"
)
_LIST_URL = re.compile(
    r"""
    /(?:tags?|categor(?:y|ies)|authors?|archives?)(?:[/.]|$) | /page/?\d+/?$ | [?&]page=\d
    | /(?:19|20)\d\d(?:/\d\d?){0,2}/?$ | /(?:genindex|py-modindex|index\d+\.) | /[a-z](?:/|\.html)$
    """,
    re.VERBOSE,
)
_TAG_URL = re.compile(r"/(?:tags?|categor(?:y|ies))/.")
_KIND_OF_TYPE = {
    "SearchResultsPage": "search",
    **dict.fromkeys(("CheckoutPage", "Invoice", "Order"), "receipt"),
}


class PageKinds:
    """Knows, from a sample of a site's pages, which signs are only the template's."""

    def __init__(self, sample: Sequence[PageText]) -> None:
        signs = [page.outline.signs for page in sample if page.outline]
        counts = Counter(sign for each in signs for sign in each)
        self._everywhere = {sign for sign, n in counts.items() if n > max(len(signs) / 2, 2)}

    def kind_of(self, page: PageText, url: str, types: Collection[str] = ()) -> str:
        """Return "error", "redirect", "sign-in", "search", "receipt", "list", or else "".

        `page` has only its own text, and `types` are those of schema.org that it declares.
        """
        signs = set(page.outline.signs if page.outline else ())
        if Sign.REFRESH in signs:
            return "redirect"
        url, length = unquote(url).lower(), sum(len(each.text) for each in page.passages)
        if declared := [_KIND_OF_TYPE[each] for each in types if each in _KIND_OF_TYPE]:
            return declared[0]
        # With only a title, as from an import, every page would seem to have little text.
        is_whole = page.outline is not None or length > 0
        signs -= self._everywhere
        if (
            is_whole
            and length < _LITTLE_TEXT
            and (kind := _kind_of_short(page, url, signs, length))
        ):
            return kind
        return "list" if _is_list(page, url, length) else ""


def says_not_found(page: PageText) -> bool:
    """Return whether the title or a main heading is that of a page that does not exist."""
    return _is_named(page, _NOT_FOUND_TITLE)


def _is_named(page: PageText, pattern: re.Pattern[str]) -> bool:
    names = (page.title, *(page.outline.headings if page.outline else ()))
    return any(pattern.search(name.casefold()) for name in names)


def _kind_of_short(page: PageText, url: str, signs: set[Sign], length: int) -> str:
    says_error = says_not_found(page) or _is_named(page, _REFUSAL_TITLE)
    if says_error or _ERROR_URL.search(url) or _ERROR_FILE.search(url):
        return "error"
    if length < _NO_TEXT and (Sign.SCRIPTED_REDIRECT in signs or _is_named(page, _MOVED_TITLE)):
        return "redirect"
    if Sign.PASSWORD_FIELD in signs or _SIGN_IN_URL.search(url):
        return "sign-in"
    is_only_a_field = Sign.SEARCH_FIELD in signs and length < _NO_TEXT and not page.links
    if _SEARCH_URL.search(url) or (is_only_a_field and url != "/"):
        return "search"
    return "receipt" if _RECEIPT_URL.search(url) else ""


def _is_list(page: PageText, url: str, length: int) -> bool:
    """Return whether the page is mostly links to others, or excerpts under their titles."""
    if not page.links:
        # Where most pages are tags that list one post, that link is taken for the template's.
        return page.outline is not None and length < _NO_TEXT and bool(_TAG_URL.search(url))
    is_named_so = _LIST_URL.search(url) is not None
    # An index has many links to one page, which is kept once. An import marks no words.
    marked = sum(len(dict(passage.marked).get("a", "")) for passage in page.passages)
    linked = max(marked, sum(len(link.text) for link in page.links))
    if linked > length * (0.2 if is_named_so else 0.5):
        return is_named_so or len(page.links) >= _FEWEST_LINKS_OF_A_LIST
    # An article's heading may link to the article itself, by its whole address.
    link_texts = {link.text for link in page.links if not unquote(link.url).lower().endswith(url)}
    before = 0
    for passage in page.passages:
        marks = dict(passage.marked)
        if passage.text in link_texts and "a" in marks and not HEADINGS.isdisjoint(marks):
            # An article may end with such teasers too.
            return before < length / 3
        before += len(passage.text)
    return False
