from urllib.request import urlopen

import lxml.html
import pytest

from tests.support.sites import run
from wsdm_adapt_demo.hosting import designed_model
from wsdm_adapt_demo.showcase import showcase
from wsdm_adapt_demo.visitors import Browser


@pytest.fixture(scope="module")
def site():
    with showcase(port=0) as site:
        yield site


def links(site, url, container):
    with urlopen(site.origin + url) as reply:
        document = lxml.html.fromstring(reply.read())
    return [str(href) for href in document.xpath(f"//*[contains(@class, '{container}')]//a/@href")]


def test_the_first_page_has_a_block_and_the_student_track_changes_it(site):
    browser, offered = Browser(site.origin), []
    for url in ["/students", "/students/courses"]:
        offered.append([anchor.url for anchor in browser.screens[-1].anchors[-5:]])
        browser.open(url)
    at_home, at_students = offered
    assert at_home == links(site, "/", "wsdm-adapt")
    assert sum(url.startswith("/students/") for url in at_students) > sum(
        url.startswith("/students/") for url in at_home
    )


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
    assert len({row.partition(",")[0] for row in rows if row.startswith("simulated-")}) == 400
