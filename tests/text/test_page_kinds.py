import pytest

from wsdm_adapt.arrays import unnest
from wsdm_adapt.text.attribute_table import AttributeTable
from wsdm_adapt.text.builder import corpus_from_pages
from wsdm_adapt.text.markup import read_html

ARTICLE = "".join(f"<p>Paragraph {n} says something more about the subject.</p>" for n in range(20))
LINKS = "".join(f"<li><a href=/post-{n}>Post number {n}</a>" for n in range(4))
TEASER = "<h2><a href=/post-1>Post number 1</a></h2><p>How that post begins, at some length.</p>"
LOGIN = "<form><input name=user><input type=password></form>"


def kind_of(url, title, content, head="", frame=""):
    """The page's kind, on a site that has three ordinary pages besides."""
    pages = {f"/post-{n}": (f"Post {n}", f"<p>Only post {n} says this.</p>", "") for n in range(3)}
    pages[url] = title, content, head
    read = [
        read_html(f"<title>{t} | Site</title>{h}<main>{c}{frame}</main>".encode(), "utf-8", u)
        for u, (t, c, h) in pages.items()
    ]
    languages = dict.fromkeys(range(4), "en")
    corpus = corpus_from_pages(
        4, languages, read.__getitem__, lambda *_: None, urls=dict(enumerate(pages))
    )
    return AttributeTable(unnest("attributes", corpus.to_bundle()))[3].kind


@pytest.mark.parametrize(
    ("kind", "url", "title", "content"),
    [
        ("error", "/404.html", "Oops", "<p>Nothing here.</p>"),
        ("error", "/gone", "404: Page not found", "<p>Nothing here.</p>"),
        ("error", "/weg", "Wochenblatt", "<h1>Seite nicht gefunden</h1>"),
        ("", "/fixing", "404: Page not found", ARTICLE),
        ("", "/cars/404", "Peugeot 404", "<p>A saloon of 1960.</p>"),
        ("redirect", "/old", "Moved", "<script>window.location.replace('/new')</script>"),
        ("redirect", "/old", "Moved: Plums", "<p>Article moved to /fruit/damsons/</p>"),
        ("redirect", "/old", "Plums", "<h1>This page has moved</h1><a href=/post-1>Go on</a>"),
        ("", "/news", "Moved to Leeds", "<p>Our shop is now in Leeds.</p>"),
        ("", "/review", "Moved: a memoir", ARTICLE),
        ("", "/new", "A post", f"<script>if (old) location = '/b'</script>{ARTICLE}"),
        ("sign-in", "/konto", "Anmelden", LOGIN),
        ("sign-in", "/konto", "Anmelden", LOGIN.upper()),
        ("", "/passwords", "Choosing a password", ARTICLE + LOGIN),
        ("", "/contact", "Contact", f"<p>Write to us.</p><aside>{LOGIN}</aside>"),
        ("search", "/find", "Find", "<form role=search><input type=search></form>"),
        ("", "/docs/search/", "Full-text search", ARTICLE),
        ("receipt", "/checkout/thank-you/", "Thank you", "<p>Your order is on its way.</p>"),
        ("list", "/everything", "Everything", f"<h1>Everything</h1><ul>{LINKS}</ul>"),
        ("list", "/etiqueta/pan", "Pan", f"<h1>Pan</h1>{TEASER}"),
        ("list", "/2026/03/", "March", "<h1>March 2026</h1><a href=/post-1>Post one</a>"),
        ("", "/post", "A post", f"<h1><a href=https://example.com/post>A post</a></h1>{ARTICLE}"),
        ("", "/post", "A post", f"{ARTICLE}{TEASER}<ul>{LINKS}</ul>"),
    ],
)
def test_kinds(kind, url, title, content):
    assert kind_of(url, title, content) == kind


@pytest.mark.parametrize(
    ("refresh", "kind"), [("0; url=/new", "redirect"), ("300", ""), ("900;url=/logout", "")]
)
def test_only_a_prompt_refresh_to_another_page_is_a_redirect(refresh, kind):
    head = f'<meta http-equiv="Refresh" content="{refresh}">'
    assert kind_of("/old", "Old", ARTICLE, head) == kind


def test_a_refresh_for_visitors_without_scripts_is_no_redirect():
    head = '<noscript><meta http-equiv="refresh" content="0; url=/plain"></noscript>'
    assert kind_of("/help", "Help", ARTICLE, head) == ""


def test_a_form_on_every_page_tells_nothing():
    assert kind_of("/contact", "Contact", "<p>Write to us.</p>", frame=LOGIN) == ""
