"""What a block goes by before a site has any visitors."""

from string import ascii_lowercase

import pytest

from tests.support.described_sites import DescribedSite, document, product, text_on
from tests.support.recommenders import prose

PAGES = [f"/{letter * 3}/" for letter in ascii_lowercase[:12]]
SUBJECT = prose("b", 300)


def others():
    """Return pages on subjects of their own, among which a shared word is rare."""
    return {f"/z{letter}/": document(letter, prose("z" + letter)) for letter in "klmnop"}


@pytest.mark.parametrize(("wording", "is_chosen"), [("Next", False), ("{}", True)])
def test_a_link_counts_unless_the_same_words_lead_all_over_the_site(tmp_path, wording, is_chosen):
    pages = others()
    for url, following in zip(PAGES, PAGES[1:] + PAGES[:1], strict=True):
        link = f'<a href="{following}">{wording.format(following[1:-1])}</a>'
        pages[url] = document(url[1:-1], f"{SUBJECT} {text_on('a', url)} {link}")
    links = DescribedSite(tmp_path, pages).engine().recommend([PAGES[3]], 11)
    scores = {link.url: link.score for link in links}
    assert (scores[PAGES[4]] > 2 * scores[PAGES[8]]) == is_chosen


def test_of_pages_that_are_equally_alike_those_with_a_like_name_lead(tmp_path):
    urls = [
        f"/{verb}{thing}.html"
        for verb in ("alter", "create", "drop")
        for thing in ("schema", "index", "trigger", "view", "domain")
    ]
    pages = {url: document(url[1:-5], f"{SUBJECT} {text_on('a', url)}") for url in urls}
    offers = DescribedSite(tmp_path, pages | others()).offers("/dropschema.html")
    assert set(offers[:2]) == {"/alterschema.html", "/createschema.html"}


def test_one_stray_word_does_not_relate_two_pages(tmp_path):
    pages = others() | {url: document(url[1:-1], text_on("a", url)) for url in PAGES[:2]}
    pages["/stray/"] = document("Stray", f"{prose('s', 80)} lamp")
    pages[PAGES[0]] = document("aaa", f"{text_on('a', PAGES[0])} lamp")
    links = DescribedSite(tmp_path, pages).engine().recommend([PAGES[0]])
    assert [link.url for link in links if link.score > 0.05] == [PAGES[1]]


def small_shop(folder):
    """Return a site of articles with two categories of products, which share only a template."""
    template = "Product information. Availability: in stock. This item has no reviews yet."
    pages = others() | {url: document(url[1:-1], text_on("a", url)) for url in PAGES}
    for category in "lamps", "rugs":
        crumb = f'<body><nav><a href="/{category}/">{category}</a></nav>'
        items = {f"/item/{category}{name}/": prose(category + name, 3) for name in "xyz"}
        teasers = "".join(f'<h2><a href="{url}">{title}</a></h2>' for url, title in items.items())
        pages[f"/{category}/"] = document(category, body=teasers)
        for url, title in items.items():
            page = product(title, f"{prose(url[6:-1], 8)} {template}", category=category)
            pages[url] = page.replace("<body>", crumb)
    pages |= {f"/item/note{name}/": document(name, prose("n" + name)) for name in "abcdef"}
    return DescribedSite(folder, pages)


def test_a_product_offers_its_sisters_and_not_what_shares_its_template_or_lists_it(tmp_path):
    assert set(small_shop(tmp_path).offers("/item/lampsx/")) == {"/item/lampsy/", "/item/lampsz/"}


def test_a_product_offers_products_first_and_only_one_of_the_shops_guides(tmp_path):
    items = {f"/item/{name}/": f"{prose('a', 6)} {prose('i' + name, 12)}" for name in "vwxyz"}
    pages = others() | {url: product(url, text) for url, text in items.items()}
    for name in "pqr":
        pages[f"/help/{name}/"] = document(name, f"{prose('iv', 12)} {prose('h' + name, 150)}")
    block = DescribedSite(tmp_path, pages).offers("/item/v/")
    assert block[0] in items
    assert sum(url.startswith("/help/") for url in block) == 1


def test_a_list_that_quotes_a_page_in_full_does_not_lead_its_block(tmp_path):
    texts = {url: text_on("abc"[number % 3], url) for number, url in enumerate(PAGES)}
    pages = {url: document(url, text) for url, text in texts.items()}
    posts = (f'<h2><a href="{url}">{url}</a></h2><p>{texts[url]} Ann</p>' for url in PAGES[:2])
    pages["/by-ann/"] = document("By Ann", body="".join(posts))
    assert DescribedSite(tmp_path, pages).offers(PAGES[0])[0] in PAGES[3::3]


def test_the_home_page_is_not_offered_where_the_menu_lists_every_page(tmp_path):
    texts = {url: text_on("abc"[number % 3], url) for number, url in enumerate(PAGES)}
    texts["/"] = " ".join(prose(subject, 40) for subject in "abc")
    menu = "<body><nav>" + "".join(f'<a href="{url}">Go {url}</a>' for url in texts) + "</nav>"
    pages = {url: document(url, text).replace("<body>", menu) for url, text in texts.items()}
    assert set(DescribedSite(tmp_path, pages).offers(PAGES[0])) == set(PAGES[3::3])


@pytest.mark.parametrize(("words_of_first", "leader"), [(36, "/part1/"), (0, "/part2/")])
def test_a_series_is_entered_at_its_start_unless_another_part_fits_far_better(
    tmp_path, words_of_first, leader
):
    parts = {
        f"/part{n}/": document(f"{n}. Step", prose(name, 40)) for n, name in enumerate("abc", 1)
    }
    overview = document("Overview", f"{prose('a', words_of_first)} {prose('b', 40)} {prose('o')}")
    site = DescribedSite(tmp_path, others() | parts | {"/overview/": overview})
    assert site.offers("/overview/")[0] == leader
