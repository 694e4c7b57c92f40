import json

from tests.support.policies import make_graph_site, serving, serving_policy
from tests.support.sites import run

HOURLY = """when every 1 hours do begin
    addNode("Index") as index; addPage("Index") as p; addNodeToPage(index, p);
    addLink(nA, node("/"), index) as l; l.score := 1;
    addLink(nA, node("/a"), node("/b"));
    alert("finished")
end"""


def listed(site):
    return json.loads(run("changes", "list", "--json", "-c", site.config).stdout)


def test_an_undone_change_is_not_made_again_until_it_is_redone(tmp_path, either_store):
    with serving_policy(tmp_path, HOURLY, workers=2) as site:
        site.sync(3600)
        assert site.visitor().get("/").links == ["/_adapt/pages/Index"]
        changes = listed(site)["changes"]
        assert [each["policy"] for each in changes] == [f"policy.asl:{n}" for n in "22234"]

        assert "Undone: Added the node Index" in run("changes", "undo", 1, "-c", site.config).output
        site.sync(3600)
        assert [site.visitor(worker=n).get("/").links for n in (0, 1)] == [[], []]
        assert site.visitor().get("/a").links == ["/b"]
        assert [each["undone"] for each in listed(site)["changes"]] == [True] + [False] * 4
        assert (site.alerts, site.warnings) == (["finished"] * 2, [])

        run("changes", "redo", 1, "-c", site.config)
        site.sync()
        assert site.visitor().get("/").links == ["/_adapt/pages/Index"]

        run("changes", "undo", "--policy", "policy", "-c", site.config)
        site.sync(3600)
        assert site.visitor().get("/a").links == []
        assert site.warnings == []


def test_what_is_deleted_or_moved_becomes_advice(tmp_path):
    policy = """when initialization do begin
        deleteNode(node("Theses"));
        deleteLink(semantic, node("Courses"), node("About"));
        disconnect(chunk("Address"), node("About")); connect(chunk("Address"), node("Home"));
        addNodeToPage(node("Contact"), page("Home"));
        deleteLink(structural, node("Home"), node("About"));
        addLink(structural, node("Home"), node("About"));
        addLink(nA, node("Home"), node("Courses")); deleteLink(nA, node("Home"), node("Courses"))
    end"""
    with serving(make_graph_site(tmp_path, policy)) as site:
        assert listed(site)["advice"] == [
            "Remove Theses from the site's navigation.",
            "Remove the link from Courses to About.",
            "Take Address off About.",
            "Show Address on Home.",
            "Move Contact to the page Home.",
            "Move the link from Home to About down.",
        ]
        shown = run("changes", "list", "-c", site.config).stdout
        assert "Deleted the node Theses" in shown
        assert "  Take Address off About." in shown
        assert '<node label="Theses"' not in run("export", "graph", "-c", site.config).stdout


def test_an_unknown_change_is_refused(tmp_path):
    config = make_graph_site(tmp_path, sessions=())
    assert "No policy has changed" in run("changes", "list", "-c", config).output
    assert "no change 4" in run("changes", "undo", 4, "-c", config, exit_code=1).output
    assert "Give the numbers" in run("changes", "undo", "-c", config, exit_code=2).output


def test_a_snippet_reads_and_changes_the_live_site_or_leaves_it_whole(tmp_path):
    policy = "when initialization do addTrackingVariable website.level initialized on 3"
    with serving_policy(tmp_path, policy) as site:
        add = 'addLink(nA, node("/b"), node("/c")); alert(website.level)'
        failed = run("changes", "run", f'{add}; x := node("?")', "-c", site.config, exit_code=1)
        assert "snippet:1:65: there is no node" in failed.output
        assert listed(site)["changes"] == []
        done = run("changes", "run", add, "-c", site.config)
        assert done.stdout == "3\nAdded a shortcut from /b to /c\n"
        site.sync()
        assert site.visitor().get("/b").links == ["/c"]
