import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.apps import UNSEEN
from tests.support.clients import Browser
from tests.support.console import PASSWORD, Owner
from tests.support.sites import run
from wsdm_adapt import Engine
from wsdm_adapt.console import app, policy
from wsdm_adapt.console.access import LOGIN_SECONDS
from wsdm_adapt.store import open_store


def offering(url):
    return f"""
when load do begin
  clearSessionLinks(navigationAid, currentSession());
  addSessionLink(navigationAid, currentSession(), currentNode(), node("{url}"))
end
"""


ENDLESS = "forEach a in Nodes, b in Nodes, c in Nodes, d in Nodes, e in Nodes: alert(a)"


@pytest.fixture
def site(make_site):
    return make_site(policy=offering("/a"), sessions=[["/", "/c"], ["/", "/c", "/d"]])


@pytest.fixture
def owner(site, owner_of):
    owner = owner_of(site)
    owner.open("/policy")
    return owner


def offered(app):
    app.engine.sync()
    return Browser(app).get("/").links


def standing(owner):
    return owner.texts("#standing b")[0]


def journal(site):
    return json.loads(run("changes", "list", "--json", "-c", site.config).stdout)["changes"]


def test_an_edit_is_in_force_everywhere_until_the_file_changes(either_store, site, owner):
    other = site.start_worker()
    assert standing(owner) == "The files are in force"
    owner.press("Activate", text=offering("/b"))
    assert standing(owner) == "An edited version is in force"
    file = site.config.with_name("policy.asl")
    assert file.read_text() == offering("/a")
    file.touch()
    assert offered(site.app) == offered(other) == offered(site.start_worker()) == ["/b"]
    with Engine.open(site.config) as engine:
        assert [link.url for link in engine.recommend(["/"])] == ["/b"]

    file.write_text(offering("/c"))
    assert offered(site.app) == offered(other) == ["/c"]
    owner.open("/policy")
    assert standing(owner) == "The files are in force"


def test_rolling_back_and_returning_to_the_files(site, owner):
    owner.press("Activate", text=offering("/b"))
    owner.press("Activate", text=offering("/c"))
    owner.press("Roll back")
    assert offered(site.app) == offered(site.start_worker()) == ["/b"]
    owner.press("Use the files")
    assert offered(site.app) == ["/a"] and standing(owner) == "The files are in force"
    assert owner.texts("#versions li a") == [f"Version {n}" for n in (5, 4, 3, 2, 1)]
    owner.open("/policy?version=3")
    assert 'node("/c")' in owner.texts("textarea")[0] and "Not the one in force" in owner.text
    assert owner.open("/policy?version=6").status == 404


def test_a_policy_near_the_longest_can_be_activated(site, owner):
    owner.press("Activate", text=offering("/b") + "# ü\n" * 200_000)
    assert offered(site.app) == ["/b"]


def test_an_unedited_text_is_still_the_file(site, owner):
    owner.press("Activate")
    assert standing(owner) == "The files are in force"


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("\nwhen load do\n  x = 1", "policy.asl:3", "did you mean `:=`?"),
        ('when initialization do\nreject("</textarea>No")', "policy.asl:2", "</textarea>No"),
        (offering("/dd"), "policy.asl:4", 'no node "/dd"; did you mean `/d`?'),
        ('when load do\n x := recommended("blnd", 5)', "policy.asl:2", "did you mean `blend`?"),
    ],
)
def test_a_faulty_draft_is_refused_at_its_line_and_kept(site, owner, text, place, cause):
    assert owner.press("Activate", text=text).status == 422
    assert owner.texts("#verdict .place") == [place] and cause in owner.texts("#verdict")[0]
    assert owner.page.cssselect("textarea")[0].text[1:] == text
    assert offered(site.app) == ["/a"]


def test_a_rejected_file_is_not_said_to_be_in_force(site, owner):
    site.config.with_name("policy.asl").write_text("when")
    site.sync()
    owner.open("/policy")
    assert standing(owner) == "An earlier state of the files is in force"
    assert owner.texts("textarea")[0] == "when" and owner.texts("#verdict .place") == [
        "policy.asl:1"
    ]
    site.config.with_name("policy.asl").write_text('when initialization do\nreject("Not today")')
    site.sync()
    owner.open("/policy")
    assert (
        "policy.asl:2" in owner.texts("#verdict")[0] and "Not today" in owner.texts("#verdict")[0]
    )
    owner.press("Activate", text=offering("/b"))
    assert "Not today" in owner.texts("#files-error")[0]
    assert offered(site.start_worker()) == ["/b"]


def test_nobody_replaces_a_version_that_they_have_not_seen(site, owner):
    colleague = Owner(site.app)
    colleague.sign_in(path="/policy")
    colleague.press("Activate", text=offering("/b"))
    owner.press("Dry run", text=offering("/c"))
    owner.press("Dry run", text="when")
    owner.press("Activate", text=offering("/c"))
    assert "Version 2 came into force" in owner.text and offered(site.app) == ["/b"]
    owner.press("Activate")
    assert offered(site.app) == ["/c"]


def test_a_dry_run_shows_what_would_change_and_changes_nothing(site, owner):
    counting = """
when initialization do addTrackingVariable website.loads
when load on node do node.loads := node.loads + 1
when every 1 days do forEach n in Nodes: if n.loads = 2 then addLink(semantic, n, node("/d"))
"""
    owner.press("Dry run", text=offering("/b") + counting)
    assert "5 of 5 blocks would differ, over 2 recent sessions" in owner.texts("#result p")[0]
    assert set(owner.texts("ins")) == {"B"} and set(owner.texts("del")) == {"A"}
    assert "Added a semantic link from C to D" in owner.text
    assert offered(site.app) == ["/a"] and journal(site) == []
    assert len(site.trails()) == 2

    owner.press("Dry run", text=offering("/a"))
    assert "0 of 5 blocks would differ" in owner.text


def test_a_dry_run_finds_errors_that_only_visits_raise(owner):
    owner.press("Dry run", text=UNSEEN + 'when load do\n x := node("/gone")')
    assert owner.texts("#result .bad .place") == ["policy.asl:8"]
    assert ["Errors", "0", "5"] in owner.rows("#result")


def test_a_draft_outlasts_the_end_of_its_login(site, owner):
    site.clock.advance(LOGIN_SECONDS)
    assert owner.press("Activate", text=offering("/b")).status == 403
    owner.press("Sign in", password="a slip")
    owner.press("Sign in", password=PASSWORD)
    assert offered(site.app) == ["/a"]
    owner.press("Activate")
    assert offered(site.app) == ["/b"]


def test_the_plan_names_a_slow_loop(owner):
    slow = "when load do\n  forEach n in Nodes: addNode(n)"
    owner.press("Dry run", text=slow)
    assert "slow loop" in owner.texts("#plan .warn")[0]
    assert owner.texts("#plan .place") == ["line 2"]


def test_a_snippet_is_tried_and_then_run_once(site, owner):
    rules = 'alert(length(Sessions)); addLink(semantic, node("/"), node("/d"))'
    owner.press("Try", snippet=rules)
    assert owner.texts("samp") == ["2"] and journal(site) == []
    owner.press("Run on the site")
    assert [change["operation"] for change in journal(site)] == ["addLink"]
    assert offered(site.app) == ["/a", "/d"]


def test_a_snippet_that_fails_or_takes_too_long_changes_nothing(site, owner, monkeypatch):
    change = 'addLink(semantic, node("/"), node("/d"));\n'
    owner.press("Run on the site", snippet=change + 'x := node("/gone")')
    assert owner.texts("#snippet .place") == ["snippet:2"]
    monkeypatch.setattr(policy, "ACTIVATION_SECONDS", 0)
    owner.press("Run on the site", snippet=change + ENDLESS)
    assert "Stopped after 0 seconds" in owner.text and journal(site) == []


def test_a_name_that_is_guarded_added_or_turned_off_is_no_error(owner):
    text = """param extra be ""
when initialization do addNode("Tips")
when load do begin
  if node?("/later") then x := node("/later");
  if extra != "" AND true then x := node(extra);
  x := node("Tips")
end"""
    assert owner.press("Activate", text=text).status == 200


def test_errors_on_any_worker_are_shown_with_their_line(either_store, site, owner):
    owner.press("Activate", text="when load do\n  x := node(title(currentNode()))")
    other = site.start_worker()
    for url in "/", "/a":
        Browser(other).get(url)
    site.sync()
    owner.open("/policy")
    assert owner.texts("#live-errors .place") == ["policy.asl:2"]
    assert owner.texts("#live-errors small")[0].startswith("2 times")
    owner.open("/map")
    assert owner.texts("#failing a") == ["policy.asl:2"]
    owner.open("/policy")
    owner.press("Roll back")
    assert not owner.texts("#live-errors")


def test_a_form_that_is_sent_twice_acts_once_and_says_so(site, owner):
    counter = "when initialization do addTrackingVariable website.runs"
    owner.press("Activate", text=offering("/b") + counter)
    assert owner.reload().status == 200 and "Version 2 is now in force" in owner.text
    rules = "website.runs := website.runs + 1; alert(website.runs)"
    owner.press("Run on the site", snippet=rules)
    owner.reload()
    assert "has run already" in owner.texts("#snippet .warn")[0]
    owner.press("Run on the site")
    assert owner.texts("samp") == ["2"]


@pytest.mark.parametrize("signs_in_elsewhere", [False, True])
def test_a_draft_outlasts_its_cookie(site, owner, signs_in_elsewhere):
    owner.browser.cookies.clear()
    if signs_in_elsewhere:
        other_tab = Owner(site.app)
        other_tab.sign_in()
        owner.browser.cookies = other_tab.browser.cookies
    assert owner.press("Activate", text=offering("/b")).status == 403
    if not signs_in_elsewhere:
        owner.press("Sign in", password=PASSWORD)
    assert offered(site.app) == ["/a"]
    owner.press("Activate")
    assert offered(site.app) == ["/b"]


def test_a_dry_run_leaves_the_same_file_open(make_site, owner_of):
    owner = owner_of(make_site('[policy]\nuse = ["blend", "linking"]', policy=None))
    owner.open("/policy")
    owner.press("Dry run", open="linking.asl")
    assert owner.texts(".file[open] summary") == ["linking.asl"]
    owner.press("Dry run", text=[owner.page.cssselect("textarea")[0].text[1:], ""])
    assert owner.texts(".file[open] summary") == ["linking.asl"]


def test_a_locked_store_is_explained_and_keeps_the_draft(site, owner, monkeypatch):
    monkeypatch.setattr(app, "_STORE_WAIT_SECONDS", 0.01)
    with open_store(site.app.engine.config) as db, db.transaction(), ThreadPoolExecutor() as pool:
        assert pool.submit(owner.press, "Activate", text=offering("/b")).result().status == 503
    assert owner.texts("h1") == ["The store is busy"]
    owner.press("Try again")
    assert offered(site.app) == ["/b"]
