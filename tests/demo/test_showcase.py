import lxml.html
import pytest

from tests.support.clients import Browser
from tests.support.sites import run
from wsdm_adapt_demo.hosting import designed_model
from wsdm_adapt_demo.showcase import SIMULATED_VISITS, showcase


@pytest.fixture(scope="module")
def site():
    with showcase(port=0) as site:
        yield site


def links(site, url, container):
    document = lxml.html.fromstring(Browser(site.app).get(url).body)
    return [str(href) for href in document.xpath(f"//*[contains(@class, '{container}')]//a/@href")]


def test_the_first_page_has_a_block_and_the_student_track_changes_it(site):
    browser = Browser(site.app)
    trail = ["/", "/students", "/students/theses"]
    first, second, third = browser.get("/").links, *(browser.click(url).links for url in trail[1:])
    assert first and first != second != third
    assert any(url.startswith("/students/theses/") for url in third)
    assert not set(third) & set(trail)


def test_promotion_puts_a_shortcut_on_the_tracks_root(site):
    assert links(site, "/students", "shortcuts") == ["/students/theses/proposals"]


def test_clustering_adds_an_index_in_the_sites_own_template(site):
    [index] = links(site, "/researchers/projects", "shortcuts")
    assert index.startswith("/_adapt/pages/")
    assert set(links(site, index, "cards")) == {
        "/students/courses/adaptive-systems",
        "/researchers/projects",
        "/researchers/publications",
    }


def test_highlighting_marks_the_most_followed_link(site):
    assert links(site, "/", "card emphasis") == ["/students"]


def test_the_site_knows_the_title_and_words_of_every_page(site):
    corpus = site.engine.snapshot.archive.corpus
    assert list(corpus.titles) == designed_model().node_ids
    assert corpus.vectors.any(axis=1).all()


def test_the_history_is_labelled_as_simulated(site):
    rows = run("export", "sessions", "-c", site.config.path).stdout.splitlines()
    assert (
        len({row.partition(",")[0] for row in rows if row.startswith("simulated-")})
        == SIMULATED_VISITS
    )
