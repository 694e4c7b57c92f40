import pytest

from wsdm_adapt.text.builder import corpus_from_pages
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.versions import Version, find_versions


def titles(pages):
    """`pages` has each URL's title and body."""
    read = [
        read_html(f"<title>{title}</title>{body}".encode(), "utf-8", url)
        for url, (title, body) in pages.items()
    ]
    languages, urls = dict.fromkeys(range(len(read)), "en"), dict(enumerate(pages))
    corpus = corpus_from_pages(len(read), languages, read.__getitem__, lambda *_: None, urls=urls)
    return list(corpus.titles)


@pytest.mark.parametrize(
    "form",
    [
        *("{} | Site", "{} ∙ Site", "{} >> Site", "{} ★ Site", "{}, Site", "{} (Site)", "Site: {}"),
        *(
            "{}_百科",
            "{}-百科全书",
            "{}・サイト",
            "【サイト】{}",
            "[Site] {}",
            "{} ـ الموقع",
            "{}｜Site",
        ),
    ],
)
def test_the_sites_name_comes_off(form):
    own = ["What is C++?", "git-add(1)", "鲸鱼", "Seals - a guide"]
    assert titles({f"/{n}": (form.format(each), "") for n, each in enumerate(own)}) == own


def test_what_titles_merely_have_in_common_stays():
    own = ["git-add(1)", "git-log(1)", "git-tag(1)", "git-rm(1)"]
    assert titles({f"/{each}": (each, "") for each in own}) == own


def test_a_shared_title_gives_way_to_the_heading():
    pages = {
        f"/kb/{n}": (
            "Help | Site",
            f"<header><h1>Site</h1></header><h1>{name}<a href=#top>¶</a></h1>",
        )
        for n, name in enumerate(["Rye", "Rolls", "Tins"])
    }
    assert titles(pages) == ["Rye", "Rolls", "Tins"]


def test_namesakes_are_told_apart_by_their_sections():
    named = {
        "/bread/": "Baking",
        "/bread/tools/": "Tools",
        "/my-garden/tools/": "Tools",
        "/": "Home",
    }
    pages = {url: (title, f"<h1>{title}</h1>") for url, title in named.items()}
    assert titles(pages) == ["Baking", "Tools (Baking)", "Tools (my garden)", "Home"]


def test_the_versions_of_a_page_keep_one_title():
    pages = {
        f"/docs/{version}/{name}": (f"{name} — Lib {version} documentation", "")
        for version in ("1.0", "2.0", "2.1")
        for name in ("Caching", "Routing")
    }
    assert titles(pages) == ["Caching", "Routing"] * 3


@pytest.mark.parametrize(
    ("folders", "default"),
    [
        (["1.9", "1.10", "dev"], "1.10"),
        (["v2", "latest", "stable"], "stable"),
        (["", "1.x"], ""),
        (["1", "2"], None),
        (["2025", "2026"], None),
    ],
)
def test_versions_are_folders_that_hold_the_same_pages(folders, default):
    urls = [f"/docs/{folder}/{page}".replace("//", "/") for folder in folders for page in "abc"]
    expected = {
        node: Version("/docs", folders[node // 3], folders[node // 3] == default)
        for node in range(len(urls))
    }
    found = find_versions(dict(enumerate([*urls, "/about"])))
    assert found == ({} if default is None else expected)
