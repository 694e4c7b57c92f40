"""Small sites on disk, and the command line to work on them."""

import csv
import io
import time
from xml.sax.saxutils import escape

from click.testing import CliRunner

from wsdm_adapt.cli.main import main

ORIGIN = "https://example.com"
FIRST_START = 1_700_000_000


def write_sitemap(path, urls):
    entries = "".join(f"<url><loc>{ORIGIN}{escape(url)}</loc></url>" for url in urls)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    path.write_text(f'<urlset xmlns="{namespace}">{entries}</urlset>', encoding="utf-8")


def make_site(folder, urls, toml="", *, sessions=(), policy=None):
    """Writes a sitemap and a configuration, and returns the configuration's path.

    `toml` follows the sitemap's line in [site]. `sessions` are trails of URLs, oldest first.
    `policy` is ASL source.
    """
    folder.mkdir(parents=True, exist_ok=True)
    write_sitemap(folder / "sitemap.xml", urls)
    if policy is not None:
        (folder / "policy.asl").write_text(policy, encoding="utf-8")
        toml += '\n[policy]\nuse = "policy.asl"\n'
    config = folder / "adapt.toml"
    config.write_text(f'[site]\nsitemap = "sitemap.xml"\n{toml}\n', encoding="utf-8")
    if sessions:
        import_trails(config, sessions)
    return config


def import_trails(config, trails, start=FIRST_START):
    path = config.parent / "sessions.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["session", "url", "time"])
        for number, trail in enumerate(trails):
            began = start + number * 600
            writer.writerows([f"s{began}", url, began + i] for i, url in enumerate(trail))
    run("import", "sessions", path, "-c", config)


def stored_trails(config):
    trails = {}
    for row in csv.DictReader(io.StringIO(run("export", "sessions", "-c", config).stdout)):
        trails.setdefault(row["session"], []).append(row["url"])
    return list(trails.values())


def run(*arguments, exit_code=0, input=None):
    """Runs `wsdm-adapt` in this process. An uncaught exception fails the test."""
    result = CliRunner().invoke(main, [*map(str, arguments)], input=input, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def eventually(check, seconds=120):
    """Polls until `check` returns something true, and returns that.

    The limit only ends a test that would hang, so it allows for a very busy machine.
    """
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(pause)
        # Background work gives way to requests, so a check that sends some must leave it room.
        pause = min(pause * 1.3, 0.5)
    return result


class Clock:
    """A clock that moves only when told to."""

    def __init__(self, now=1_800_000_000.0):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds
