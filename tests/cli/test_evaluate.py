import json
import shutil
import sqlite3
from contextlib import closing

import html5lib
import pytest

from tests.support.recommenders import FLAT
from tests.support.sites import FIRST_START, make_site, run

ROUTES = [["/p1", "/p10", "/p20", "/p30"], ["/p2", "/p15", "/p25"]]


def report(config, *arguments):
    return json.loads(run("evaluate", *arguments, "-c", config, "--json").stdout)


def values(report, key):
    return {each["name"]: each["measures"][key]["value"] for each in report["results"]}


def write_sessions(path, trails):
    rows = (
        f"t{number},{url},{FIRST_START + 10**7 + 100 * number + place}\n"
        for number, trail in enumerate(trails)
        for place, url in enumerate(trail)
    )
    path.write_text("session,url,time\n" + "".join(rows))
    return path


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, FLAT, sessions=ROUTES * 40)


def test_policies_stand_beside_the_baselines(config):
    result = report(config, "blend", "knn:k=3,threshold=0.1", "knn:threshold=2")
    assert (result["known_sessions"], result["test_sessions"], result["steps"]) == (64, 16, 40)
    saved = values(result, "clicks_saved")
    assert list(saved)[3:] == ["popular", "transitions", "related"]
    assert saved["blend"] == saved["knn:k=3,threshold=0.1"] == pytest.approx(3 / 5)
    assert saved["knn:threshold=2"] == saved["transitions"] == 0
    verdicts = {
        each["other"]: each["differences"]["clicks_saved"]["verdict"]
        for each in result["comparisons"]
        if each["policy"] == "blend"
    }
    assert (verdicts["transitions"], verdicts["knn:k=3,threshold=0.1"]) == ("better", "noise")
    cells = [cell for each in result["comparisons"] for cell in each["differences"].values()]
    strongest = min(cells, key=lambda cell: cell["wilcoxon_p"])
    assert strongest["adjusted_p"] / strongest["wilcoxon_p"] == pytest.approx(len(cells))


def test_the_default_is_the_sites_policy_with_its_parameters(tmp_path):
    toml = '[policy]\nuse = "knn"\nparams = { threshold = 2 }'
    config = make_site(tmp_path, FLAT, toml, sessions=ROUTES * 10)
    assert values(report(config), "answered")["knn"] == 0
    answered = values(report(config, "knn", "knn:threshold=0", "bayes"), "answered")
    assert list(answered.values())[:3] == [0, 1, 1]


def test_held_out_sessions_are_not_counted(tmp_path):
    config = make_site(tmp_path, FLAT, sessions=ROUTES * 10 + [["/p5", "/p37"]] * 10)
    assert set(values(report(config, "blend", "knn", "--hold-out", 10), "next").values()) == {0}
    assert values(report(config, "blend", "--hold-out", 5), "next")["blend"] == 1


def test_stored_weights_that_saw_the_held_out_sessions_are_not_used(tmp_path):
    urls = [f"/p{number}" for number in range(600)]
    habit = [[urls[start], urls[start - 5]] for start in range(10, 600, 3)]
    config = make_site(tmp_path, urls, sessions=habit)
    arguments = "blend:aim=next", "--hold-out", len(habit)
    before = values(report(config, *arguments), "next_mrr")
    assert "replaced" in run("train", "-c", config).stdout
    assert values(report(config, *arguments), "next_mrr") == before
    unseen = write_sessions(
        tmp_path / "test.csv", [[urls[n], urls[n - 5]] for n in range(12, 99, 3)]
    )
    trained = values(report(config, "blend:aim=next", "--test", unseen), "next_mrr")
    assert trained["blend:aim=next"] > before["blend:aim=next"] + 0.2


def test_a_test_file_is_withheld_even_if_it_was_imported(config):
    file = write_sessions(config.parent / "test.csv", [["/p5", "/gone", "/p37"]] * 6)
    run("import", "sessions", file, "-c", config)
    result = report(config, "--test", file)
    assert (result["known_sessions"], result["test_sessions"]) == (80, 6)
    assert values(result, "next")["transitions"] == 0


def test_the_pages_are_todays_whatever_the_cache_holds(config):
    def answered_by_text():
        return values(report(config, "knn"), "answered")["related"]

    cache, stale = config.parent / "adapt.db.cache", config.parent / "stale"
    run("import", "pages", "-", "-c", config, input='{"url": "/p39", "title": "Alone"}')
    assert answered_by_text() == 0
    shutil.copytree(cache, stale)
    topics = {"/p1": "whales", "/p30": "whales", "/p2": "volcanoes", "/p25": "volcanoes"}
    pages = (json.dumps({"url": url, "text": topic}) for url, topic in topics.items())
    run("import", "pages", "-", "-c", config, input="\n".join(pages))
    from_cache = answered_by_text()
    shutil.copytree(stale, cache, dirs_exist_ok=True)
    assert answered_by_text() == from_cache > 0


def test_the_store_is_only_read(config):
    def dump():
        with closing(sqlite3.connect(config.parent / "adapt.db")) as db:
            return list(db.iterdump())

    before = dump()
    assert "noise" in run("evaluate", "blend", "promotion", "-c", config).stdout
    assert dump() == before


def test_a_test_file_needs_no_store(tmp_path):
    config = make_site(tmp_path, FLAT)
    file = write_sessions(tmp_path / "test.csv", ROUTES)
    assert report(config, "--test", file)["known_sessions"] == 0
    assert not (tmp_path / "adapt.db").exists()


def test_the_report_is_one_file_in_which_names_stay_text(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    (config.parent / "<i>&.asl").write_text(
        "when load do clearSessionLinks(navigationAid, currentSession())"
    )
    run("evaluate", "blend", "<i>&.asl", "--html", "report.html")
    parser = html5lib.HTMLParser(strict=True, namespaceHTMLElements=False)
    page = parser.parse((config.parent / "report.html").read_bytes())
    tags = [element.tag.rpartition("}")[2] for element in page.iter()]
    assert tags.count("svg") == 5
    assert not {"i", "script", "link", "img"} & set(tags)
    assert "<i>&.asl" in page.itertext()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["blnd"], "Error: 'blnd' is neither"),
        (["knn:kk=2"], "Error: no policy in use declares 'kk'"),
        (["knn:k"], "knn:k=20"),
        (["blend:aim=far"], "aim"),
        (["--hold-out", 81], "the store has 80"),
        (["--test", "missing.csv"], "missing.csv"),
        (["--test", "a.csv", "--hold-out", 3], "either"),
        (["--html", "adapt.db"], "must end in .html"),
        (["--html", "no/report.html"], "no folder"),
    ],
)
def test_mistakes_are_named(config, arguments, message):
    exit_code = 2 if "--html" in arguments or "a.csv" in arguments else 1
    assert message in run("evaluate", *arguments, "-c", config, exit_code=exit_code).stderr


def test_nothing_to_replay_is_said_plainly(tmp_path):
    config = make_site(tmp_path, FLAT, sessions=[["/p1"]] * 9)
    assert "the store has 0" in run("evaluate", "-c", config, exit_code=1).stderr
    file = write_sessions(tmp_path / "test.csv", [["/p1", "/gone"]])
    assert "no session" in run("evaluate", "--test", file, "-c", config, exit_code=1).stderr
