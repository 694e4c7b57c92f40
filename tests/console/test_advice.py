import json

from tests.support.apps import Answer, page
from tests.support.sites import import_trails, run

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
    assert owner.rows("#unreached") == [["Unseen /a/b/unseen", "Not known", "0"]]
    assert "Remove the link from / to /next." in owner.text


def test_depth_and_link_counts_go_by_what_a_visitor_can_click(make_site, owner_of):
    chain = ["/", "/a", "/b", "/c", "/far"]
    site = make_site(urls=[*chain, "/menu", "/orphan"], read_pages=True)
    menu = b'<body><nav><a href="/">Home</a> <a href="menu#top">Menu</a></nav>'
    for url, onward in zip([*chain, "/menu", "/orphan"], [*chain[1:], "/", "", ""], strict=True):
        body = page(url, f'<p>All about {url}. <a href="{onward}">On</a></p>')
        site.answers[url] = Answer(body.replace(b"<body>", menu))
    import_trails(site.config, [chain] * 5)
    site.sync()
    owner = owner_of(site)
    owner.open("/advice")
    assert owner.rows("#deep") == [["/far /far", "4", "4.0", "5"]]
    assert owner.rows("#unreached") == [
        ["/orphan /orphan", "No way there", "0"],
        ["/menu /menu", "1", "6"],
    ]
    for url, counts in {"/": "6, 2", "/far": "1, 2", "/menu": "6, 1"}.items():
        owner.open(f"/map?node={url}")
        assert owner.texts(".facts dd")[-1] == counts
    owner.open("/why?trail=/")
    linked = zip(owner.texts(".offer .address"), owner.texts(".evidence dd")[4::5], strict=True)
    assert [url for url, answer in linked if answer == "Yes"] == ["/a", "/menu"]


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
