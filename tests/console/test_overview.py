import pytest

from tests.support.apps import URLS, Answer
from tests.support.clients import BOT, Browser
from tests.support.sites import import_trails

DAY = 86_400
ONLY_B = """
when load do begin
  clearSessionLinks(navigationAid, currentSession());
  forEach n in {node("/b")} - currentNode():
    addSessionLink(navigationAid, currentSession(), currentNode(), n)
end
"""


def totals(owner, query=""):
    owner.open(query)
    return dict(zip(owner.texts(".totals dt"), owner.texts(".totals dt + dd"), strict=True))


def test_sessions_views_and_blocks_are_counted(make_site, owner_of, either_store):
    site = make_site(policy=ONLY_B)
    site.browser("/", "/a", "/c")
    clicker = site.browser("/a", "/b")
    clicker.get("/b", {"referer": "http://example.com/a"})  # A reload is not a second click.
    site.browser("/c").get("/b")  # Nor is a typed address a first.
    site.browser("/d", "/b", headers={"sec-gpc": "1"})
    site.browser("/", "/b", headers={"user-agent": BOT})
    site.sync()
    counted = totals(owner_of(site))
    assert counted.pop("Added time").endswith(" ms")
    assert counted == {
        "Sessions": "3",
        "Page views": "10",
        "Blocks shown": "6",
        "Blocks clicked": "2",
    }


@pytest.mark.parametrize("declining", [{}, {"sec-gpc": "1"}])
def test_a_prefetch_is_not_a_block_shown(make_site, owner_of, declining):
    site = make_site()
    site.browser("/", headers=declining)
    site.browser("/a", "/b", headers={"sec-purpose": "prefetch"} | declining)
    site.sync()
    assert totals(owner_of(site))["Blocks shown"] == "1"


def test_a_click_is_counted_when_another_worker_showed_the_block(make_site, owner_of):
    site = make_site(policy=ONLY_B)
    browser = site.browser("/", "/a")
    site.sync()
    browser.app = site.start_worker()
    browser.click("/b")
    site.sync()
    assert totals(owner_of(site))["Blocks clicked"] == "1"


def test_each_day_has_its_own_figures_and_a_period_leaves_older_ones_out(make_site, owner_of):
    site = make_site()
    import_trails(site.config, [["/", "/a", "/b"]] * 2, start=int(site.clock.now) - 10 * DAY)
    import_trails(site.config, [["/", "/a"]], start=int(site.clock.now) - 400 * DAY)
    site.browser("/", "/a")
    site.sync()
    owner = owner_of(site)
    days = owner.rows(".columns:not(.three) > :first-child")
    assert len(days) == 30
    assert [day for day in days if day[1] != "0"] == [["5 Jan", "6", "2"], ["15 Jan", "2", "1"]]
    sessions = [totals(owner, f"?days={days}")["Sessions"] for days in (7, 90, "all", "nonsense")]
    assert sessions == ["1", "3", "4", "3"]


def test_skipped_responses_are_listed_by_reason_and_add_no_time(make_site, owner_of):
    site = make_site()
    site.answers["/a"] = Answer(b"{}", {"Content-Type": "application/json"})
    site.answers["/b"] = Answer(status=500)
    site.answers["/c"] = Answer([b"<!doctype html><main>", b"A stream", b"</main>"])
    site.browser("/a", "/a", "/b", "/c", "/d")
    site.sync()
    owner = owner_of(site)
    skipped = [
        (reason.split()[-1], number) for reason, number in owner.rows(".three > :last-child")
    ]
    assert skipped == [("not-html", "2"), ("status", "1")]
    assert sum(int(number) for _, number in owner.rows(".three > :first-child")) == 2


def test_the_switch_turns_every_worker_off_and_on(make_site, owner_of):
    site = make_site()
    owner, visitor = owner_of(site), Browser(site.start_worker())
    owner.press("Switch off")
    site.sync()
    assert owner.texts(".standing b") == ["Switched off."] and not visitor.get("/").block
    owner.press("Switch on")
    site.sync()
    assert owner.texts(".standing b") == ["On."] and visitor.get("/").block


def test_an_app_that_refuses_our_requests_is_reported(make_site, owner_of):
    site = make_site(read_pages=True)
    site.answers |= dict.fromkeys(URLS, Answer(status=403))
    site.sync()
    (notice,) = owner_of(site).texts(".standing p")
    assert "gives our own requests no page" in notice


def test_a_site_whose_pages_are_all_shared_is_told_what_to_change(make_site, owner_of):
    site = make_site()
    site.answers["/a"] = Answer(headers={"Cache-Control": "public, max-age=60"})
    site.browser(*["/a"] * 200)
    site.sync()
    (notice,) = owner_of(site).texts(".standing p")
    assert notice.startswith("On, but held back.") and "[cache] shared = false" in notice
