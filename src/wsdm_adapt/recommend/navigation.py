"""Keeps a block from repeating the site's own navigation.

Menus and lists lead everywhere, so their pages seem related to all others, and visitors who only
click about make them, and the pages behind them, seem wanted.
"""

from typing import TYPE_CHECKING

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, row_numbers
from wsdm_adapt.text import Corpus

if TYPE_CHECKING:
    from wsdm_adapt.recommend.matrices import Relation

# With more of its pages in every menu, a site's menu is its table of contents.
_MAX_MENU_SHARE = 0.5
_RANDOM_CLICKS = 4


def in_every_menu(corpus: Corpus) -> Bools:
    """Return, by page, whether most pages' menus or footers link to it, and not to most pages."""
    menus, read = corpus.menus, np.count_nonzero(corpus.word_counts)
    users = np.bincount(menus.menu_of + 1, minlength=len(menus.ptr))[1:]
    found = np.bincount(menus.targets, users.repeat(np.diff(menus.ptr)), corpus.size) > read / 2
    is_singled_out: Bools = found & (found.sum() <= _MAX_MENU_SHARE * read)
    return is_singled_out


def without_navigation(corpus: Corpus, related: "Relation", below: "Relation") -> "Relation":
    """Return `related` without the pages in every menu, or a breadcrumb's lists and home page.

    A page keeps its children. One in no section or category, which has no sisters to fall back on,
    loses nothing if it would be left with no block.
    """
    menus, source, target = corpus.menus, row_numbers(related.indptr), related.indices
    is_own = np.isin(
        menus.menu_of[source].astype(np.int64) * corpus.size + target,
        row_numbers(menus.ptr).astype(np.int64) * corpus.size + menus.targets,
    )
    has_parent = below.sum(axis=0) > 0
    is_home = ~has_parent & (np.diff(below.indptr) > 0)
    is_own_list = is_own & (corpus.attributes.having("kind", "list") | is_home)[target]
    is_for_sale = corpus.attributes.for_sale()
    is_in_menu = in_every_menu(corpus) & ~is_for_sale
    is_kept = ~(is_in_menu[target] | is_own_list)
    is_in_section = (has_parent @ below > 0) | (is_for_sale & corpus.attributes.known("section"))
    is_stranded = ~is_in_section & (np.bincount(source, is_kept, corpus.size) == 0)
    rest = related.copy()
    rest.data *= is_kept | is_stranded[source]
    return rest.maximum(related * below.sign())


def wandering_shares(corpus: Corpus, links: "Relation") -> Floats:
    """Return each page's share of the views of visitors who click any link, menus included.

    That is scaled by the share of their clicks that are in a menu, after which it no longer
    matters where they were. `links` are those in the text. A site with no menus gives no values.
    """
    menus = corpus.menus
    if not len(menus.targets):
        return np.zeros(0, np.float32)
    # Menu 0 is the empty one of pages that have not been read.
    menu, lengths = menus.menu_of + 1, np.diff(menus.ptr, prepend=0)
    choices = np.maximum(lengths[menu] + links.sum(axis=1), 1)
    at = (menu > 0) / np.count_nonzero(menu)
    shares = np.zeros(corpus.size)
    for _ in range(_RANDOM_CLICKS):
        each_link = np.bincount(menu, at / choices, len(lengths)).repeat(lengths)
        by_menu = np.bincount(menus.targets, each_link, corpus.size)
        at = by_menu + (at / choices) @ links
        shares += at * by_menu.sum() / _RANDOM_CLICKS
    return shares.astype(np.float32)
