"""What blend makes of traffic that would mislead it, and of the lack of any."""

import json
import time

import numpy as np
import pytest

from tests.support.described_sites import DescribedSite, document, product
from tests.support.recommenders import FLAT, Advice, import_texts, prose
from tests.support.sites import FIRST_START, import_trails, make_site, run
from wsdm_adapt import Engine
from wsdm_adapt.recommend.ranker import BUNDLED_WEIGHTS
from wsdm_adapt.recommend.scoring import MIN_SCORE
from wsdm_adapt_demo.showcase import showcase

# Eight subjects of five pages each.
SUBJECTS = {url: "abcdefgh"[number % 8] for number, url in enumerate(FLAT)}


def texts_of(subjects):
    return {
        url: f"{prose(subject)} {prose(f'own{chr(97 + i // 20)}{chr(97 + i % 20)}')}"
        for i, (url, subject) in enumerate(subjects.items())
    }


def visits(count, urls=FLAT):
    """Return simulated visits of three pages, each of which keeps to one subject."""
    random = np.random.default_rng(0)
    groups = [[url for url in urls if SUBJECTS[url] == each] for each in "abcdefgh"]
    return [random.choice(groups[n % 8], 3, replace=False).tolist() for n in range(count)]


def blocks(config, urls=FLAT):
    with Engine.open(config) as engine:
        return {url: [link.url for link in engine.recommend([url])] for url in urls}


def import_rows(config, rows):
    path = config.parent / "rows.csv"
    path.write_text("session,url,time\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    run("import", "sessions", path, "-c", config)


def test_a_new_page_is_offered_on_a_busy_site(tmp_path):
    config = make_site(tmp_path, FLAT, sessions=visits(1600, FLAT[1:]))
    import_texts(config, texts_of(SUBJECTS))
    found = blocks(config)
    assert all("/p0" in found[url][:4] for url in ["/p8", "/p16", "/p24", "/p32"])
    assert set(found["/p0"][:4]) == {"/p8", "/p16", "/p24", "/p32"}
    with Engine.open(config) as engine:
        assert {link.url: link.score for link in engine.recommend(["/p8"])}["/p0"] > 0.1


def test_a_page_that_had_its_chance_is_no_longer_new(tmp_path):
    def score(later_visits):
        trails = [*visits(2400, FLAT[1:]), ["/p0"], *visits(later_visits, FLAT[1:])]
        config = make_site(tmp_path / str(later_visits), FLAT, sessions=trails)
        import_texts(config, texts_of(SUBJECTS))
        with Engine.open(config) as engine:
            return {link.url: link.score for link in engine.recommend(["/p8"])}.get("/p0", 0)

    assert score(1600) < score(8) / 3


def test_a_new_page_that_is_shown_and_never_taken_fades(tmp_path):
    def score():
        with Engine.open(config) as engine:
            return {link.url: link.score for link in engine.recommend(["/p8"])}.get("/p0", 0)

    config = make_site(tmp_path, FLAT, sessions=visits(1600, FLAT[1:]))
    import_texts(config, texts_of(SUBJECTS))
    at_first = score()
    import_trails(config, visits(1200, FLAT[1:]), start=int(time.time()) + 3600)
    assert score() < at_first / 3


def test_visits_that_stop_on_a_utility_page_do_not_make_it_a_goal(tmp_path):
    ends = ["/x1", "/x2", "/x3", "/p0"]
    trails = [trail + ends[n % 11 :][:1] for n, trail in enumerate(visits(880, FLAT[1:]))]
    config = make_site(tmp_path, [*FLAT, *ends[:3]], sessions=trails)
    texts = texts_of(SUBJECTS) | {"/x1": "Name Passwort", "/x2": "Schreiben", "/x3": prose("z", 90)}
    links = {url: [*ends[:3], FLAT[(number + 8) % 40]] for number, url in enumerate(FLAT)}
    import_texts(config, texts, links)
    found = blocks(config, FLAT[1:]).values()
    assert not {url for block in found for url in block} & set(ends[:3])
    assert sum("/p0" in block for block in found) > len(found) / 2


def links_to(urls):
    return "".join(f'<a href="{url}">Go to {url}</a> ' for url in urls)


def site_with_menu(folder, menu, more=()):
    """Return the flat site and `more` as HTML files, with `menu` in every page's footer."""
    bodies = {url: f"<p>{text}</p>" for url, text in texts_of(SUBJECTS).items()} | dict(more)
    footer = f"<footer>{links_to(menu)}</footer></body>"
    pages = {
        f"{url}/": document(f"Seite {url[1:]}", body=body, language="de").replace("</body>", footer)
        for url, body in bodies.items()
    }
    return DescribedSite(folder, pages)


def with_slashes(trails):
    return [[f"{url}/" for url in trail] for trail in trails]


@pytest.mark.parametrize("count", [0, 110, 1100])
def test_pages_in_every_footer_are_no_goals_however_long_or_linked(tmp_path, count):
    # The terms use some words of every subject, and the form links to them in its text.
    terms = " ".join([prose("z", 300), *(prose(subject, 12) for subject in "abcdefgh")])
    more = {
        "/agb": f"<p>{terms}</p>",
        "/post": f"<form><textarea></textarea></form><p>{prose('y', 90)} {links_to(['/agb/'])}</p>",
    }
    site = site_with_menu(tmp_path, ["/agb/", "/post/"], more)
    trails = [trail + [*more, "/p0"][n % 11 :][:1] for n, trail in enumerate(visits(count))]
    if trails:
        import_trails(site.configure(), with_slashes(trails))
    found = blocks(site.configure(), *with_slashes([FLAT[1:]])).values()
    assert not {url for block in found for url in block} & {"/agb/", "/post/"}
    if count > 1000:
        assert sum("/p0/" in block for block in found) > len(found) / 2


def test_a_post_leads_with_its_like_and_not_with_the_list_in_its_breadcrumb(tmp_path):
    pages = {"/": document("Home", prose("h"))}
    for folder in "abc":
        posts = {f"/{folder}/post{name}/": prose(f"{folder}{name}", 4) for name in "xyzw"}
        crumb = f"<body><nav>{links_to([f'/{folder}/'])}</nav>"
        teasers = "".join(f'<h2><a href="{url}">{title}</a></h2>' for url, title in posts.items())
        pages[f"/{folder}/"] = document(f"Topic {folder}", body=teasers)
        for url, title in posts.items():
            text = f"{prose(folder, 6)} {prose(url[1] + url[-2], 30)}"
            pages[url] = document(title, text).replace("<body>", crumb)
    block = DescribedSite(tmp_path, pages).offers("/a/postx/")
    assert set(block[:3]) == {"/a/posty/", "/a/postz/", "/a/postw/"}


def test_visitors_who_click_about_in_the_menu_leave_blocks_on_their_subject(tmp_path):
    site = site_with_menu(tmp_path, [f"{url}/" for url in FLAT])
    random = np.random.default_rng(0)
    trails = [random.choice(FLAT, 3, replace=False).tolist() for _ in range(1000)]
    import_trails(site.configure(), with_slashes([*trails, *[["/p1", "/p30"]] * 40]))
    found = blocks(site.configure(), *with_slashes([FLAT]))
    alike = [
        SUBJECTS[url[:-1]] == SUBJECTS[to[:-1]] for url, block in found.items() for to in block[:3]
    ]
    assert np.mean(alike) > 0.9
    assert found["/p1/"][0] == "/p30/"


@pytest.mark.parametrize(
    ("seconds_apart", "seconds_a_page"),
    [(0, 0), (0.001, 0.002), (60, 0.3), (0.001, 0.8), (0, 1), (0.1, 3)],
)
def test_sessions_at_no_human_pace_teach_nothing(tmp_path, seconds_apart, seconds_a_page):
    config = make_site(tmp_path, FLAT, sessions=visits(40))
    before = blocks(config)
    flood = [
        (n, url, f"{FIRST_START + 10**5 + n * seconds_apart + place * seconds_a_page:.3f}")
        for n in range(200)
        for place, url in enumerate([FLAT[n % 30], "/p35"])
    ]
    import_rows(config, flood)
    assert blocks(config) == before
    assert run("export", "sessions", "-c", config).stdout.count("/p35") >= 200


@pytest.mark.parametrize(("count", "seconds_a_page"), [(200, 20), (4000, 2)])
def test_a_rush_of_readers_and_a_site_that_is_always_busy_still_teach(
    tmp_path, count, seconds_a_page
):
    config = make_site(tmp_path, FLAT)
    rows = [
        (n, url, f"{FIRST_START + n / 10 + place * seconds_a_page:.1f}")
        for n in range(count)
        for place, url in enumerate(["/p1", "/p30"])
    ]
    import_rows(config, rows)
    assert blocks(config, ["/p1"])["/p1"][0] == "/p30"


def test_a_file_that_has_only_dates_still_teaches(tmp_path):
    config = make_site(tmp_path, FLAT)
    import_rows(config, [(n, url, "2024-05-01") for n in range(20) for url in ("/p1", "/p30")])
    assert blocks(config)["/p1"][0] == "/p30"


def test_a_crawler_weighs_no_more_than_two_visitors():
    urls = [f"/p{number}" for number in range(100)]
    assert Advice(urls, [urls]).tables["popularity"].sum() <= 2 * 2.01
    assert Advice(urls, [urls * 6]).tables["popularity"].sum() == 0


@pytest.mark.parametrize("has_text", [False, True])
def test_one_visit_does_not_make_the_top_link_and_ten_do(tmp_path, has_text):
    config = make_site(tmp_path, FLAT, sessions=[["/p1", "/p30"]])
    if has_text:
        import_texts(config, texts_of(SUBJECTS))
    assert blocks(config)["/p1"][0] != "/p30"
    import_trails(config, [["/p1", "/p30"]] * 9, start=FIRST_START + 10**5)
    assert blocks(config)["/p1"][0] == "/p30"


def test_a_block_is_short_rather_than_filled_with_neighbours(tmp_path):
    config = make_site(tmp_path, FLAT)
    import_texts(config, texts_of(SUBJECTS))
    with Engine.open(config) as engine:
        links = engine.recommend(["/p1"])
    assert {link.url for link in links} == {"/p9", "/p17", "/p25", "/p33"}
    assert all(link.score >= MIN_SCORE for link in links)


def test_a_novel_offers_novels_and_no_shirt_or_book_on_haskell(tmp_path):
    blurbs = {
        (
            "Snow Crash",
            "Fiction",
        ): "A courier and a hacker chase a virus in this bestselling novel.",
        ("Django T-shirt", "Clothing"): "",
        (
            "Neuromancer",
            "Fiction",
        ): "A washed-up hacker is hired for one last job. A classic novel.",
        ("Learn You a Haskell", "Programming"): "Types, monads and functors, for the beginner.",
        ("Zodiac", "Fiction"): "",
        ("Oscar T-shirt", "Clothing"): "",
    }
    blurbs |= {(f"Manual {name}", "Programming"): prose(name) for name in "abcdefghij"}
    stock = "Product information. Availability: in stock. This item has no reviews yet."
    pages, section_of = {}, {}
    for number, ((title, section), blurb) in enumerate(blurbs.items(), 100):
        url = f"/catalogue/item_{number}/"
        pages[url], section_of[url] = product(title, f"{blurb} {stock}", category=section), section
    found = blocks(DescribedSite(tmp_path, pages).configure(), pages)
    for url, block in found.items():
        assert {section_of[each] for each in block} == {section_of[url]}


def test_a_series_is_entered_at_its_start_and_read_in_order(tmp_path):
    parts = [f"/intro/tutorial0{number}" for number in range(1, 7)]
    subjects = SUBJECTS | dict.fromkeys([*parts, "/quickstart"], "t")
    config = make_site(tmp_path, list(subjects))
    texts = texts_of(subjects)
    for url in "/quickstart", *parts[1:]:
        texts[url] += " " + prose("u")
    import_texts(config, texts)
    found = blocks(config, ["/quickstart", *parts])
    assert [found[url][0] for url in ["/quickstart", *parts[:-1]]] == parts
    with Engine.open(config) as engine:
        assert engine.recommend(parts[:1])[0].reason.startswith("Comes after")


@pytest.mark.parametrize(("going_on", "first"), [(0, "/p3"), (20, "/intro/tutorial02")])
def test_a_series_leads_only_if_some_of_its_visitors_read_on(tmp_path, going_on, first):
    parts = [f"/intro/tutorial0{number}" for number in range(1, 5)]
    subjects = SUBJECTS | dict.fromkeys(parts, "t")
    trails = [*[parts[1:], [parts[0], "/p3"]] * 100, *[parts[:2]] * going_on, *visits(400)]
    config = make_site(tmp_path, list(subjects), sessions=trails)
    import_texts(config, texts_of(subjects))
    assert blocks(config, parts[:1])[parts[0]][0] == first


def test_numbered_chapters_are_a_series_though_they_share_no_words(tmp_path):
    chapters = {f"/guide/{name}/": f"{n}. {name}" for n, name in enumerate("zmaxkb", 1)}
    pages = {url: document(title, prose(url[7], 80)) for url, title in chapters.items()}
    pages["/guide/"] = document("Guide", prose("k"), body=links_to(chapters))
    order = ["/guide/", *chapters]
    found = blocks(DescribedSite(tmp_path, pages).configure(), order[:-1])
    assert [block[0] for block in found.values()] == order[1:]


def test_the_demo_turns_to_the_student_track():
    with showcase(port=0) as site, Engine.open(site.config) as engine:
        first = engine.recommend(["/", "/students", "/students/courses"])[0]
    assert first.url.startswith("/students/courses/")


def test_trending_prefers_what_is_read_now_to_what_always_was():
    old = [("/p1", "/p2", day, 50) for day in range(60)]
    new = [("/p1", "/p9", day, 50) for day in range(57, 60)]
    stale = [("/p1", "/p5", day, 500) for day in range(30)]
    advice = Advice(steps=old + new + stale)
    assert advice.urls("/p1", name="trending") == ["/p9", "/p2"]
    assert advice.urls("/p1", name="popular")[-1] == "/p9"


def test_the_trending_policy_serves_the_pages_named_and_blend_the_rest(tmp_path):
    toml = '[policy]\nuse = "trending"\nparams = {pages = "/p1"}'
    config = make_site(tmp_path, FLAT, toml)
    assert blocks(config)["/p1"] == blocks(make_site(tmp_path, FLAT))["/p1"] != []
    import_trails(config, [["/p20", "/p30"], ["/p21", "/p30"]] * 5)
    by_blend = blocks(config)
    found = blocks(make_site(tmp_path, FLAT, toml))
    assert found == by_blend | {"/p1": ["/p30", "/p21", "/p20"]}


def test_weights_load_by_name():
    written = json.loads(BUNDLED_WEIGHTS.read_text())
    for rows in written.values():
        del rows["last.walk"], rows["prior_visits"]
        rows["last.retired"] = rows["last.next"]
        rows["last.next"] = [-500] + [0] * len(rows["bias"])
    trails = [["/p1", "/p30"]] * 10
    assert Advice(trails=trails).urls("/p1")[0] == "/p30"
    assert "/p30" not in Advice(trails=trails, weights=json.dumps(written)).urls("/p1")
