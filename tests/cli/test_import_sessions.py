import csv
import gzip
import io
import json

import pytest

from tests.support.sites import make_site, run, stored_trails

URLS = ["/", "/a", "/caf%C3%A9", "/x,y"]
CLEAN = """session,url,time
one,/,2024-03-01T10:00:00Z
two,/café,2024-03-13T11:00:00Z
one,/a,2024-03-01T10:00:30Z
"""
EXPORTED = """session,url,time
one,/,2024-03-01T10:00:00Z
one,/a,2024-03-01T10:00:30Z
two,/caf%C3%A9,2024-03-13T11:00:00Z
"""


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS)


def load(config, data, *options, exit_code=0):
    path = config.parent / "in.csv"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return run("import", "sessions", path, "-c", config, *options, exit_code=exit_code)


def export(config):
    return run("export", "sessions", "-c", config).stdout


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\r\n") + "\n" * 300,
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\nVisits, March\n\n" + CLEAN.replace(",", ";").replace("\n", "\r;;\r"),
        CLEAN.replace("session,url,time", '"Session ID", "Page URL", "Time (UTC)"'),
        CLEAN.replace("\ntwo", "\n\ufeffsession,url,time\ntwo"),
        CLEAN.replace("\ntwo", "\n# Later, in March\ntwo") + "\x1a",
        CLEAN.replace(",/a", ",https://example.com/a/?utm_source=x").replace(
            ",/c", ",example.com/c"
        ),
        "time,note,url,session\n3/1/2024 10:00:30,,/a,one\n3/1/2024 10:00,,/,one\n"
        '3/13/2024 11:00 AM,"two\nlines",/caf%c3%a9,two',
    ],
)
def test_files_as_people_save_them(config, data):
    load(config, data)
    assert export(config) == EXPORTED


def test_options_settle_what_the_file_leaves_open(config):
    data = "session,url,time\né,/café,01/02/2024 10:00\n".encode("cp1252")
    load(config, data, "--encoding=cp1252", "--date-order=dmy", "--timezone=Europe/Brussels")
    assert export(config).splitlines()[1] == "é,/caf%C3%A9,2024-02-01T09:00:00Z"


def test_standard_input_twice_adds_nothing_and_reports_unmatched_rows(config):
    data = gzip.compress(f"{CLEAN}three,/private,5\nthree,/private,6\n".encode())
    first, second = (
        json.loads(run("import", "sessions", "-", "-c", config, "--json", input=data).stdout)
        for _ in range(2)
    )
    common = {"rows": 5, "unmatched": 2, "unmatched_examples": ["/private"]}
    assert first == common | {"sessions": 2, "views": 3, "already_stored": 0}
    assert second == common | {"sessions": 0, "views": 0, "already_stored": 3}
    assert "2 rows matched no page, such as /private" in load(config, data).stdout
    assert export(config) == EXPORTED


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN + "one,/a,soon\n", "in.csv, line 5: the time 'soon' is not understood"),
        (CLEAN + ",/a,5\n", "line 5: the session is missing"),
        (CLEAN + "NULL,/a,5\n", "line 5: the session is missing"),
        (CLEAN + "#DIV/0!,/a,5\n", "line 5: the session is missing"),
        (CLEAN + "#N/A,/a,5\n", "line 5: the session is missing"),
        (CLEAN + '"a\nb",/a,5\none, ,5\n', "line 7: the url is missing"),
        (CLEAN + "1.23457E+18,/a,5\n", "rounded by a spreadsheet"),
        ('session,url,time,note\none,/,5,"open\none,/a,6,\n', "line 2: unexpected end"),
        (CLEAN + "one,/a\n", "line 5: the time is missing"),
        (CLEAN + "one,/x,y,5\n", "line 5: there are 4 cells under 3 headings"),
        (CLEAN + 'one,"/a,5\n' + "x" * 200_000, "line 5: unexpected end"),
        ("session,url,time\n", "in.csv has no rows"),
        ("session,url,time\n\none,/x,5\n", "in.csv, line 3"),
        (CLEAN + "one,/a,01/02/2024\n", "--date-order"),
        (CLEAN + "one,/a,13/02/2024\none,/a,02/13/2024\n", "line 6"),
        (CLEAN.encode("cp1252"), "line 3: this is not UTF-8 text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (CLEAN.replace("time", "when"), "line 1: the header has no 'time' column"),
        ("session,url,URL,time\n", "two columns"),
        ("session,url,time\none,/a,45352.41\n", "spreadsheet's day numbers"),
        ("", "no header"),
    ],
    ids=lambda value: "" if len(value) > 60 else None,
)
def test_a_bad_file_changes_nothing(config, data, message):
    assert message in load(config, data, exit_code=1).output
    assert stored_trails(config) == []


def test_a_missing_file_is_named(config):
    result = run("import", "sessions", "nowhere.csv", "-c", config, exit_code=1)
    assert "nowhere.csv: No such file" in result.output


def test_an_export_is_safe_in_a_spreadsheet_and_reads_back(config, tmp_path):
    names = ["=1+1", "@cmd", "-2", "''+3", 'a,"b"', "鯨"]
    text = io.StringIO()
    rows = [(name, "/x,y", f"{1_700_000_000 + n}.25") for n, name in enumerate(names)]
    csv.writer(text).writerows([("session", "url", "time"), *rows])
    load(config, text.getvalue())
    exported = export(config)
    cells = [row[0] for row in csv.reader(io.StringIO(exported))][1:]
    assert cells == ["'=1+1", "'@cmd", "'-2", "''+3", 'a,"b"', "鯨"]

    assert "Added 0 sessions and 0 views" in load(config, exported).stdout
    other = make_site(tmp_path / "other", URLS)
    load(other, exported)
    assert export(other) == exported


def test_an_export_keeps_pages_that_left_the_sitemap(config):
    load(config, CLEAN)
    make_site(config.parent, ["/"])
    assert export(config) == EXPORTED


def test_an_export_orders_many_sessions_by_their_start(config):
    rows = [f"s{n},{url},{1_700_000_000 - n}\n" for n in range(6000) for url in ("/a", "/")]
    for added in "6,000", "0":
        assert (
            f"Added {added} sessions" in load(config, "session,url,time\n" + "".join(rows)).stdout
        )
    exported = [row[:2] for row in csv.reader(io.StringIO(export(config)))][1:]
    assert exported == [[f"s{n}", url] for n in reversed(range(6000)) for url in ("/a", "/")]


def test_a_grown_file_adds_only_its_new_rows_even_if_they_repeat_old_ones(config):
    reload = "one,/a,2024-03-01T10:00:30Z\n"
    load(config, CLEAN + reload)
    grown = CLEAN + 2 * reload + "one,/,2024-03-01T10:00:30Z\n"
    assert "Added 0 sessions and 2 views" in load(config, grown).stdout
    assert stored_trails(config)[0] == ["/", "/a", "/a", "/a", "/"]


def test_a_mistake_far_into_a_file_is_placed_on_its_line(config):
    rows = ['one,/a,5,"two\nlines"\n', "\n", "one,/,6,\n"] * 400
    data = "session,url,time,note\n" + "".join(rows) + "one,/a,soon,\n"
    assert "line 1602: the time 'soon'" in load(config, data, exit_code=1).output


def test_dates_wait_in_their_order_until_one_shows_which_number_is_the_day(config):
    rows = ["one,/,01/03/2024"] * 600 + ["one,/a,13/03/2024", "one,/,13/03/2024"]
    load(config, "\n".join(["session,url,time", *rows]))
    assert export(config).splitlines()[-3:] == [
        "one,/,2024-03-01T00:00:00Z",
        "one,/a,2024-03-13T00:00:00Z",
        "one,/,2024-03-13T00:00:00Z",
    ]


def test_a_large_cell_in_another_column_is_passed_over(config):
    load(config, f'session,url,time,note\none,/a,5,"{"x" * 140_000}"\n')
    assert stored_trails(config) == [["/a"]]
