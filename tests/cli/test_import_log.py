import gzip
import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.sites import make_site, run, stored_trails
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, views

URLS = ["/", "/a", "/b", "/caf%C3%A9"]
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
START = 1_711_893_900  # 31 March 2024, 14:05 UTC


def line(visitor, second, url, status=200, agent=FIREFOX, method="GET", user="-", extra=""):
    time = datetime.fromtimestamp(START + second, UTC)
    address = f"192.0.2.{visitor}" if isinstance(visitor, int) else visitor
    return (
        f"{address} - {user} [{time:%d}/{'Mar' if time.month == 3 else 'Apr'}/{time:%Y:%T %z}]"
        f' "{method} {url} HTTP/1.1" {status} 512 "-" "{agent}"{extra}\n'
    )


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS)


def load(config, *logs, options=(), exit_code=0):
    paths = [config.parent / f"access.log.{n}" for n in range(len(logs))]
    for path, log in zip(paths, logs, strict=True):
        path.write_bytes(log if isinstance(log, bytes) else "".join(log).encode())
    result = run("import", "log", *paths, "-c", config, "--json", *options, exit_code=exit_code)
    return result.output if exit_code else json.loads(result.stdout)


def dropped(report):
    assert report["views"] + sum(report["dropped"].values()) == report["lines"]
    return {reason: count for reason, count in report["dropped"].items() if count}


def test_keeps_peoples_page_views_and_accounts_for_every_line(config):
    log = [
        line(1, 0, "/"),
        line(1, 1, "/logo.png?v=2"),
        line(1, 5, "/a?token=SECRET", status=304),
        line(1, 6, "/b", method="POST"),
        line(1, 7, "/b", status=404),
        line(1, 8, "/account?token=SECRET"),
        line(1, 9, r"/caf\xc3\xa9"),
        line(1, 10, "/b", agent=FIREFOX + r" \"Other\""),
        line(1, 4000, "/b"),
        line(2, 0, "/", agent="Googlebot/2.1"),
        line(3, 0, "/", agent="-"),
        line(4, 0, "/a"),
        line(4, 9, "/robots.txt", status=404),
        line(5, 0, "/a"),
        '192.0.2.6 - - [31/Mar/2024:14:05:00 +0000] "-" 408 - "-" "-"\n',
        line(7, 0, "/a")[:-20] + "\n",
    ]
    data = "".join(log).encode() + b"\xff\xfe\x00junk\n"
    report = load(config, data, options=["--ignore-address", "192.0.2.5"])
    assert stored_trails(config) == [["/", "/a", "/caf%C3%A9"], ["/b"], ["/b"]]
    assert dropped(report) == {
        "asset": 1,
        "not_a_view": 4,
        "unmatched": 1,
        "bot": 3,
        "ignored_address": 1,
        "unreadable": 2,
    }
    assert report["unmatched_examples"] == ["/account"]
    stored = b"".join(
        path.read_bytes() for path in config.parent.glob("adapt.db*") if path.is_file()
    )
    assert not any(text in stored for text in [b"192.0.2", b"Firefox", b"SECRET", b"/account"])


def test_views_are_sorted_across_files_and_offsets(config):
    late = line(1, 60, "/b").replace("14:06:00 +0000", "10:06:00 -0400")
    load(config, [late, line(1, 30, "/a")], gzip.compress(line(1, 0, "/").encode()))
    assert stored_trails(config) == [["/", "/a", "/b"]]


CADDY = {
    "ts": START + 0.0,
    "request": {
        "remote_ip": "::1",
        "method": "GET",
        "host": "example.com",
        "uri": "/a",
        "headers": {"User-Agent": [FIREFOX]},
    },
    "status": 200,
}
NGINX = {"time_local": "31/Mar/2024:14:05:00 +0000", "remote_addr": "::1", "status": "200"}


@pytest.mark.parametrize(
    ("log_format", "text"),
    [
        (None, 'host.example - Jo Doe [31/Mar/2024:14:05:00 +0000] "GET /a" 200 -\r\n'),
        (None, "www.example.com:443 " + line("2001:db8::1", 0, "/a", extra=" 0.004")),
        (None, line("2001:db8::1, 10.0.0.1", 0, "https://example.com/a")),
        (None, json.dumps(CADDY)),
        (None, json.dumps(NGINX | {"request": "GET /a HTTP/2.0"})),
        ("combined", line(1, 0, "/a")),
        (r"%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-agent}i\"", line(1, 0, "/a")),
        (
            r"%{%F %T}t.%{msec_frac}t %{%z}t\t%a\t%m %U%q %s",
            "2024-03-31 16:05:00.000 +0200\t::1\tGET /a?x 200",
        ),
        ("%{sec}t %h %r %s 100%%", f"{START} ::1 GET /a HTTP/1.1 200 100%"),
        (
            "$time_iso8601|$remote_addr|$host$request_uri|${status}",
            "2024-03-31T14:05:00+00:00|::1|example.com/a|200",
        ),
        ('$remote_addr $time_local "$request"', '::1 31/Mar/2024:14:05:00 +0000 "GET /a HTTP/1.1"'),
    ],
)
def test_formats(config, log_format, text):
    load(config, text, options=["--format", log_format] if log_format else [])
    exported = run("export", "sessions", "-c", config).stdout
    assert exported.splitlines()[1:] == [f"log-{START}-1,/a,2024-03-31T14:05:00Z"]


def test_a_format_that_does_not_fit_is_refused(config):
    good = [line(1, 0, "/")]
    message = load(config, good, [*good, "a\n", "b\n"], exit_code=1)
    assert "access.log.1: 2 of 3 lines" in message
    assert "access.log.1, line 2: a" in message
    assert "lacks the time" in load(config, good, options=["--format", "%h %r"], exit_code=1)
    assert stored_trails(config) == []


def test_other_sites_in_a_shared_log_are_left_out(config):
    report = load(config, ["example.com " + line(1, 0, "/"), "other.test " + line(1, 5, "/a")])
    assert (stored_trails(config), dropped(report)) == ([["/"]], {"other_host": 1})


DAY = [
    *(line(visitor, 0, "/") for visitor in (1, 2, 3)),
    *(line(1, 20, "/a"), line(2, 20, "/b"), line(1, 40, "/b"), line(4, 50, "/a")),
]


def test_the_same_lines_never_count_twice(either_store, config):
    packed = gzip.compress("".join(DAY).encode())
    assert dropped(load(config, DAY, packed)) == {"repeated": 7}
    assert dropped(load(config, packed)) == {"already_stored": 7}
    result = run("import", "log", "-", "-c", config, input="".join(reversed(DAY)))
    assert "Added 0 sessions and 0 views from 7 lines" in result.stdout
    assert "imported before" in result.stdout
    assert len(stored_trails(config)) == 4


@pytest.mark.parametrize("part", [DAY[:2], DAY[:4], DAY[3:], DAY[3:5]])
def test_a_log_that_holds_an_imported_one_adds_the_rest(config, part):
    load(config, part)
    assert dropped(load(config, DAY)) == {"already_stored": len(part)}
    assert sorted(stored_trails(config)) == [["/"], ["/", "/a", "/b"], ["/", "/b"], ["/a"]]


def test_another_servers_visitor_in_the_same_second_is_kept(config):
    load(config, [line(1, 0, "/"), line(1, 10, "/a")])
    load(config, [line(2, 0, "/"), line(2, 20, "/b")])
    assert stored_trails(config) == [["/", "/a"], ["/", "/b"]]


def test_periods_recorded_live_are_skipped(config):
    model = load_model(load_config(config))
    home = model.match_url("/")
    live = [views.LiveView(model, 2**40 + s, START + s + 0.1, home, None, [], 1) for s in (0, 9000)]
    with open_store(load_config(config)) as db, db.transaction():
        views.add_live_views(db, live)
    log = [line(n, second, "/a") for n, second in enumerate([-600, 0, 4000, 9000, 9600])]
    assert dropped(load(config, log)) == {"recorded_live": 3}


def visits_through(address_of, extra=lambda n: ""):
    """Thirty visitors who click from /a to /b."""
    return [
        line(address_of(n, step), 60 * n + step, url, extra=extra(n)).replace('"-"', f'"{source}"')
        for n in range(30)
        for step, (source, url) in enumerate([("-", "/a"), ("https://example.com/a", "/b")])
    ]


@pytest.mark.parametrize(
    ("address_of", "cause"),
    [
        (lambda n, step: "10.0.0.1", "100% of the page views come from one address"),
        (lambda n, step: f"162.158.{n}.{step}", "Cloudflare stands in"),
        (lambda n, step: f"198.51.100.{2 * n + step}", "100% of the clicks come from another"),
    ],
)
def test_a_proxy_is_refused_unless_the_log_has_the_visitors_address(config, address_of, cause):
    message = load(config, visits_through(address_of), exit_code=1)
    assert all(part in message for part in [cause, "--forwarded-for", "access.log.0, line "])
    assert stored_trails(config) == []
    load(config, visits_through(address_of, lambda n: f' "2001:db8::{n}, 10.0.0.2"'))
    assert stored_trails(config) == [["/a", "/b"]] * 30


def test_a_private_forwarded_address_counts_once_the_field_is_named(config):
    log = visits_through(lambda n, step: "10.0.0.1", lambda n: f' "[fd00::{n}]:4000"')
    load(config, log, options=["--forwarded-for", "X-Forwarded-For"])
    assert stored_trails(config) == [["/a", "/b"]] * 30


def test_an_apps_lines_beside_its_proxys_make_no_second_session(config):
    log = [
        f"{name}-1  | {line(address, n, '/', agent=f'{FIREFOX}.{n}')}"
        for n in range(2)
        for name, address in [("nginx", n), ("app", "172.18.0.2")]
    ]
    assert dropped(load(config, log)) == {"proxy": 2}


def test_a_few_views_through_a_cdn_are_left_out(config):
    log = [*visits_through(lambda n, step: n), line("172.70.1.4", 0, "/")]
    assert dropped(load(config, log)) == {"proxy": 1}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda n: line(n, 0, "/", agent="-"), "(bots)"),
        (lambda n: line(n, 0, "/other"), "(matched no page)"),
        (lambda n: line(n, 0, "/", status=301), "redirects"),
        (lambda n: "other.test " + line(n, 0, "/"), "(for other hosts)"),
    ],
)
def test_an_import_that_drops_nearly_everything_stops(config, bad, cause):
    log = ["example.com " + line(99, 0, "/"), *map(bad, range(30))]
    message = load(config, log, exit_code=1)
    assert all(part in message for part in ["30 of 31 lines", cause, f"line 2: {bad(0)}"])
    assert stored_trails(config) == []
    assert load(config, log, options=["--force"])["views"] == 1


@pytest.mark.parametrize("log", [[], [line(1, 0, "/logo.png")], [line(1, 0, "/other")]])
def test_an_import_of_nothing_fails_even_when_forced(config, log):
    assert "Nothing was imported" in load(config, log, options=["--force"], exit_code=1)


def test_forwarded_fields_of_json_and_custom_formats(config):
    entries = [NGINX | {"uri": "/", "http_x_real_ip": f"192.0.2.{n}"} for n in range(2)]
    log = "\n".join(map(json.dumps, entries))
    assert load(config, log, options=["--forwarded-for", "X-Real-IP"])["sessions"] == 2
    log = [f"10.0.0.1 192.0.2.{n}, 10.0.0.2 {START} /a\n" for n in range(3)]
    options = ["--format", "$remote_addr $http_x_forwarded_for $msec $uri"]
    assert load(config, log, options=options)["sessions"] == 3


def test_a_crawler_that_calls_itself_a_browser_is_dropped(config):
    log = [line(1, n // 3, URLS[n % 3]) for n in range(45)] + DAY[1:3] + DAY[-1:]
    assert dropped(load(config, log)) == {"bot": 45}


def test_drafts_a_sitemap_without_a_configuration(tmp_path):
    log = [line(3, 0, "/reset/TOKEN"), line(3, 1, "/a/index.html"), line(3, 99, "/old", status=410)]
    for n in (1, 2):
        urls = ["/?utm_source=x", "/a/", "/?p=7&sid=1", "/old", "/site.css"]
        log += [line(n, second, url) for second, url in enumerate(urls)]
        log += [line(n, 9, "/admin", user="root"), line(n, 9, "/trap", agent="Googlebot/2.1")]
    draft, config = tmp_path / "draft.xml", tmp_path / "adapt.toml"
    options = ["--write-sitemap", draft, "--site", "https://example.com"]
    load(config, log, options=options)
    assert re.findall("<loc>https://example.com(.*?)</loc>", draft.read_text()) == [
        "/",
        "/?p=7",
        "/a/",
    ]
    assert "exists already" in load(config, log, options=options, exit_code=1)
    assert not (tmp_path / "adapt.db").exists()


@pytest.mark.parametrize(("name", "lines"), [("nasa-common", 30_969), ("blog-combined", 10_000)])
def test_real_logs(tmp_path, shared_data, name, lines):
    log = (shared_data / "logs" / f"{name}.log.gz").read_bytes()
    config = tmp_path / "adapt.toml"
    load(config, log, options=["--write-sitemap", tmp_path / "sitemap.xml"])
    config.write_text('[site]\nsitemap = "sitemap.xml"\n')
    report = load(config, log)
    assert report["lines"] == lines
    assert dropped(report).get("unreadable", 0) < 5
    assert report["views"] > report["sessions"] > 500
    assert load(config, log)["views"] == 0
