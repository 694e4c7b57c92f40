import json

from tests.support.sites import run

URLS = ["/", "/a", "/a/b", "/a/b/deep", "/a/b/rare", "/a/b/unseen", "/trap", "/next"]


def test_deep_pages_dead_ends_and_unreached_pages(make_site, owner_of):
    sought = [["/", "/a", "/a/b", "/a/b/deep", "/a/b/deep"]] * 6 + [["/a/b/deep"]]
    trapped = [["/", "/trap", "/", "/a"]] * 18 + [["/trap", "/next"]] * 2
    site = make_site(urls=URLS, sessions=[*sought, *trapped, ["/a/b", "/a/b/rare"]])
    pages = site.config.with_name("pages.jsonl")
    pages.write_text(json.dumps({"url": "/next", "title": "Next", "text": "The end.", "links": []}))
    run("import", "pages", pages, "-c", site.config)
    run("changes", "run", "-c", site.config, 'deleteLink(structural, node("/"), node("/next"))')
    site.sync()
    owner = owner_of(site)
    owner.open("/advice")
    assert owner.rows("#deep") == [["Deep /a/b/deep", "3", "3.0", "6"]]
    assert owner.rows("#dead") == [
        ["Trap /trap", "Not read yet", "20", "90%"],
        ["Next /next", "0", "2", "100%"],
    ]
    assert owner.rows("#unreached") == [["Unseen /a/b/unseen", "3", "1"]]
    assert "Remove the link from / to /next." in owner.text


def test_a_long_list_opens_on_request(make_site, owner_of):
    owner = owner_of(make_site(urls=["/", *(f"/{n}" for n in range(30))], sessions=[["/"]]))
    owner.open("/advice")
    assert len(owner.rows("#unreached")) == 10 and "The first 10 of 30" in owner.text
    owner.open("/advice?more=unreached")
    assert len(owner.rows("#unreached")) == 30


def test_without_traffic_no_page_is_blamed(make_site, owner_of):
    owner = owner_of(make_site())
    owner.open("/advice")
    assert "no traffic to judge by" in owner.text and not owner.texts(".topic")
