import json

import pytest

from tests.support.sites import make_site, run, stored_trails, write_sitemap

DAY = 86_400


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path, ["/", "/a", "/b", "/c"])


def import_rows(site, *rows):
    lines = [f"{name},{url},{1_700_000_000 + time}" for name, url, time in rows]
    run("import", "sessions", "-", "-c", site, input="\n".join(["session,url,time", *lines]))


def test_reloads_within_one_second_are_kept_but_not_doubled(site):
    rows = ("x", "/a", 0), ("x", "/a", 0), ("x", "/b", 0)
    import_rows(site, *rows)
    import_rows(site, *rows)
    assert stored_trails(site) == [["/a", "/a", "/b"]]


def test_a_session_that_spans_two_files_is_one_session(site):
    import_rows(site, ("x", "/", 0), ("x", "/a", 10))
    import_rows(site, ("x", "/a", 10), ("x", "/b", 20))
    assert stored_trails(site) == [["/", "/a", "/b"]]


def test_files_that_both_count_from_one_do_not_merge_their_visitors(site):
    import_rows(site, ("1", "/a", 0))
    for _ in range(2):
        import_rows(site, ("1", "/b", 30 * DAY), ("1", "/c", 30 * DAY + 5))
    assert stored_trails(site) == [["/a"], ["/b", "/c"]]
    exported = run("export", "sessions", "-c", site).stdout
    run("import", "sessions", "-", "-c", site, input=exported)
    assert json.loads(run("report", "--json", "-c", site).stdout)["views"] == 3


def test_views_outlast_their_pages_absence_from_the_sitemap(site):
    import_rows(site, ("x", "/a", 0), ("x", "/c", 5))
    write_sitemap(site.parent / "sitemap.xml", ["/", "/a"])
    assert [len(trail) for trail in stored_trails(site)] == [2]
    write_sitemap(site.parent / "sitemap.xml", ["/c", "/a", "/"])
    assert stored_trails(site) == [["/a", "/c"]]
