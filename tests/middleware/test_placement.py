"""Where the block goes on a site that has been read. In each layout, "@" marks the right spot."""

import pytest

from tests.support.apps import URLS, Answer
from tests.support.clients import Browser
from tests.support.sites import run
from wsdm_adapt import Engine

SUBJECTS = dict(zip(URLS, ["whales", "seals", "otters", "puffins", "herring"], strict=True))
NOTICE = "<p>Our letter comes once a season, with news of every creature on this coast.</p>" * 4
FOOTER = "<div class=bottom><p>Made on the coast, and kept up by volunteers.</p></div>"


def html(layout, subject, marked=False):
    text = "".join(f"<p>Part {n} of what is known of {subject} today.</p>" for n in range(20))
    cards = "".join(f"<div class=item><h3>Kind {n} of {subject}</h3></div>" for n in range(4))
    body = layout.format(
        h1=f"<h1>All about {subject}</h1>",
        text=text,
        line=f"<p>Ask about {subject}.</p>",
        cards=cards,
        notice=NOTICE,
        footer=FOOTER,
    )
    body = body if marked else body.replace("@", "")
    return f"<!doctype html><html><head><title>{subject}</title></head><body>{body}</body></html>"


def publish(site, layout, urls=URLS):
    for url in urls:
        site.answers[url] = Answer(html(layout, SUBJECTS.get(url, url)).encode())


def read(site, urls=URLS):
    for url in urls:
        Browser(site.app).get(url)
    site.sync()


def marked(site, url):
    reply = Browser(site.app).get(url)
    return reply.body.replace(reply.block, b"@").decode() if reply.block else reply.text


LAYOUTS = {
    "a sidebar in main": "<main><article>{h1}{text}@</article><aside>{notice}</aside></main>",
    "a sidebar with no name": "<main><div>{notice}</div><div>{h1}{text}@</div></main>",
    "a short page": "<main><div class=a>{h1}{line}@</div><div class=b>{notice}</div></main>",
    "columns with no main": (
        "<div class=container>{notice}</div><div class=container><div class=row>"
        "<div class=col-8>{h1}{text}@</div><div class=col-4>{line}</div></div></div>{footer}"
    ),
    "no wrapper at all": "<header>Coast</header>{h1}{text}@<footer>{notice}</footer>",
    "a footer with no name": "{h1}{text}@{footer}",
    "a wrapper named for its sidebar": (
        "<div class=has-sidebar><div class=post>{h1}{text}@</div>"
        "<div class=sidebar>{line}</div></div>"
    ),
    "a pager": "<main>{h1}{text}@<nav><a href=/>Next</a></nav></main>",
    "long comments": "<main><div>{h1}{line}@</div><div id=comments>{text}</div></main>",
    "chapters": (
        "<main><section id=a>{h1}{line}<section id=b><h2>B</h2>{text}</section>@</section></main>"
    ),
    "a long note": "<main>{h1}{line}<div class=admonition>{text}</div>@</main>",
    "a list": "<main><div>{h1}<ul><li>{text}</li></ul>@</div></main>",
    "a table": "<main><div><table><tr><td><div>{h1}{text}</div></td></tr></table>@</div></main>",
    "a form": "<main><div><form><div>{h1}{text}</div></form>@</div></main>",
    "tabs": (
        "<main><div class=product><div>{h1}</div><div class=tab-content>"
        "<div role=tabpanel>{text}</div></div>@</div></main>"
    ),
    "a button after the description": (
        "<main><div>{h1}<div class=description>{text}</div><form>Buy</form>@</div></main>"
    ),
    "a picture beside the product": (
        "<main><div class=container><div class=row><div class=col-5><img src=a></div>"
        "<div class=col-7>{h1}{line}</div></div>@</div></main>"
    ),
    "a main that is the product's row": (
        "<main class=d-flex><div><img src=a></div><div>{h1}{line}@</div></main>"
    ),
    "cards": "<main><div class=page>{h1}<div class=row>{cards}</div>@</div></main>",
    "cards in a grid with no name": "<main><div class=a><div class=b>{cards}</div>@</div></main>",
    "cards that each have a first heading": (
        "<main><div class=a><div class=b><article><div>{h1}</div></article>"
        "<article><div><h1>More</h1>{line}</div></article></div>@</div></main>"
    ),
    "short rows with no main": (
        "<div class=container><div class='mt-3 row'><div class=col-12>{line}{line}</div></div>"
        "<div class='mt-3 row'><div class=col-12>{line}</div></div>@</div>"
    ),
    "a main that is the grid": "<main class='md:grid'>{cards}</main>@{footer}",
    "the bands of a home page": (
        "<main><section class=hero>{h1}</section><section class=band><div>{text}@</div></section>"
        "<section class=cta>{line}</section></main>"
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("protocol", ["wsgi"])
def test_the_block_follows_the_pages_own_content_even_where_it_has_not_been_read(site, name):
    publish(site, LAYOUTS[name])
    read(site, URLS[:-1])
    for url in "/a", URLS[-1]:
        assert marked(site, url) == html(LAYOUTS[name], SUBJECTS[url], marked=True)


def test_an_unread_page_gets_its_own_templates_place_and_keeps_it(open_site):
    post, shelf = LAYOUTS["columns with no main"], LAYOUTS["cards"]
    posts, shelves = [f"/p{n}" for n in range(5)], [f"/s{n}" for n in range(3)]
    site = open_site(urls=posts + shelves)
    publish(site, post, posts)
    publish(site, shelf, shelves)
    for url in "/p0", "/s0":
        answers = {True: Answer(status=503), False: site.answers[url]}
        site.answers[url] = lambda seen, answers=answers: answers[seen.is_ours]
    read(site, posts[1:] + shelves[1:])
    for _ in range(2):
        assert marked(site, "/p0") == html(post, "/p0", marked=True)
        assert marked(site, "/s0") == html(shelf, "/s0", marked=True)
        site.sync()


def test_a_streamed_page_has_the_same_place(site):
    layout = LAYOUTS["columns with no main"]
    publish(site, layout)
    read(site)
    body = html(layout, "seals").encode()
    site.answers["/a"] = Answer([body[at : at + 7] for at in range(0, len(body), 7)])
    assert marked(site, "/a") == html(layout, "seals", marked=True)


def test_only_the_contents_words_and_links_are_learned(site):
    layout = "<main><div>{h1}{text}<a href=/b>In</a></div><div><a href=/c>Teaser</a></div></main>"
    publish(site, LAYOUTS["a sidebar with no name"])
    publish(site, layout, ["/a"])
    read(site)
    corpus = Engine.open(site.config).snapshot.corpus
    assert list(corpus.link_text) == ["In"]
    assert "seal" in corpus.terms and "teaser" not in corpus.terms


PAGE = "<main><div class=post>{h1}{line}{text}</div><div id=side><p>Side</p></div></main>"


@pytest.mark.parametrize(
    ("settings", "old", "new"),
    [
        ('place = "side"', "</p></div></main>", "</p>@</div></main>"),
        ('place = "main > .post"', "</div><div id", "@</div><div id"),
        ('place = ".missing, .post"\nposition = "after"', "<div id", "@<div id"),
        ('place = "#side"\nposition = "before"', "<div id", "@<div id"),
    ],
)
def test_the_owners_selector_holds_from_the_first_view(open_site, settings, old, new):
    site = open_site(f"[block]\n{settings}")
    publish(site, PAGE)
    for _ in range(2):
        assert marked(site, "/a") == html(PAGE.replace(old, new), "seals", marked=True)
        read(site)


def test_a_selector_that_needs_the_tree_holds_once_the_pages_have_been_read_with_it(site):
    publish(site, PAGE)
    site.sync()
    site.close()
    settings = '[block]\nplace = "h1 + p"\nposition = "after"'
    site.config.write_text(site.config.read_text() + settings)
    site.app = site.start_worker()
    assert "@" not in marked(site, "/a")
    site.app.engine.sync()
    for url in "/a", "/b":
        expected = html(PAGE.replace("{line}", "{line}@"), SUBJECTS[url], marked=True)
        assert marked(site, url) == expected


@pytest.mark.parametrize(("place", "level"), [(".post > p", "ok"), ("#side .post", "error")])
@pytest.mark.parametrize("protocol", ["wsgi"])
def test_check_knows_whether_a_selector_fitted_the_pages_read_with_it(open_site, place, level):
    site = open_site(f'[block]\nplace = "{place}"')
    publish(site, PAGE)
    site.sync()
    output = run("check", "-c", site.config, exit_code=int(level == "error")).output
    assert f"{level:8}place: " in output


@pytest.mark.parametrize(
    ("place", "level"),
    [
        (".container", "error"),
        ("main", "error"),
        (".post > .missing:last-child", "error"),
        ("<!-- wsdm-adapt -->", "error"),
        (".post", "ok"),
        ("side", "ok"),
        (".post > p", "warning"),
    ],
)
@pytest.mark.parametrize("protocol", ["wsgi"])
def test_check_fails_a_place_that_no_page_has(site, place, level):
    publish(site, PAGE)
    read(site)
    site.config.write_text(f'{site.config.read_text()}\n[block]\nplace = "{place}"\n')
    output = run("check", "-c", site.config, exit_code=int(level == "error")).output
    assert f"{level:8}place: " in output
