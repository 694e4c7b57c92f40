"""The script's request in fragment mode, beside the page view that it stands for.

python -m bench.fragments
"""

import tempfile
from pathlib import Path
from typing import Any

from bench.drivers import BROWSER, ORIGIN, Answer, Asgi, Wsgi, browse, serving
from bench.requests import PAGE, Trails, simulated_site
from bench.synthetic import simulate_trails
from bench.timing import Timing, print_row

PAGES = 2000


def report_views(driver: Wsgi | Asgi, trails: Trails) -> tuple[Timing, float]:
    """The whole request's time, as the host has no part in it, and the share with a block."""

    def post(request: dict[str, Any], *rest: Any) -> Any:
        request["method" if "type" in request else "REQUEST_METHOD"] = "POST"
        return driver.wrapped(request, *rest)

    replies = []
    for trail in trails:
        headers = dict(BROWSER)
        for url in trail:
            replies.append(driver.get(post, "/_adapt/view", headers | {"wsdm-adapt-page": url}))
            headers |= {"referer": ORIGIN + url, "cookie": replies[-1].cookie or ""}
    with_block = sum(reply.size > 0 for reply in replies) / len(replies)
    return Timing.of(reply.seconds for reply in replies), with_block


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = simulated_site(Path(folder, "site"), 5000, PAGES, seed=1)
        fragments = plain.with_name("fragments.toml")
        fragments.write_text(f"{plain.read_text()}\n[cache]\nfragment = true\n")
        trails = simulate_trails(600, PAGES, 2)
        print(f"Simulated, 5,000 sessions x {PAGES:,} pages, blend")
        for protocol in (Wsgi, Asgi):
            for config, label in (plain, "personal page"), (fragments, "cacheable page"):
                with serving(protocol, config) as driver:
                    added, changed = browse(driver, Answer.whole(PAGE), trails)
                    print_row(f"{protocol.name} {label}", added, None, f"{changed:.0%} changed")
            with serving(protocol, fragments) as driver:
                taken, share = report_views(driver, trails)
                print_row(
                    f"{protocol.name} script's request", taken, None, f"{share:.0%} with a block"
                )


if __name__ == "__main__":
    main()
