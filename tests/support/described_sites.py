"""Sites whose pages have attributes, as files that `index` has read."""

import json
from html import escape

from tests.support.recommenders import prose
from tests.support.sites import make_site, run
from wsdm_adapt import Engine


def document(title, text="", head="", body="", language="en", **linked_data):
    """Return a page. Keyword arguments are its JSON-LD, which is an Article unless it says not."""
    if linked_data:
        data = {"@context": "https://schema.org", "@type": "Article", "name": title} | linked_data
        head += f'<script type="application/ld+json">{json.dumps(data)}</script>'
    direction = ' dir="rtl"' if language in ("ar", "he") else ""
    return (
        f'<!doctype html><html lang="{language}"{direction}><head><meta charset="utf-8">'
        f"<title>{escape(title)}</title>{head}</head>"
        f"<body><main><h1>{escape(title)}</h1><p>{text}</p>{body}</main></body></html>"
    )


def product(title, text="", price=10, currency="EUR", stock="InStock", **more):
    offer = {"@type": "Offer", "price": price, "priceCurrency": currency}
    offer["availability"] = f"https://schema.org/{stock}"
    return document(title, text, **{"@type": "Product", "offers": offer}, **more)


def text_on(subject, page):
    """Return words that the pages on a subject share, and as many that are this page's own."""
    return f"{prose(subject, 40)} {prose('o' + page.translate(_LETTERS), 40)}"


_LETTERS = str.maketrans("0123456789", "abcdefghij", "/-.")


def write_pages(folder, pages):
    for url, html in pages.items():
        file = folder / (url[1:] + "index.html" if url.endswith("/") else url[1:])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(html, encoding="utf-8")


class DescribedSite:
    """Reads the pages once, so that many configurations can be tried on them."""

    def __init__(self, folder, pages, toml=""):
        self.folder, self.pages = folder, pages
        write_pages(folder / "site", pages)
        run("index", folder / "site", "-c", self.configure(toml))

    def configure(self, toml=""):
        return make_site(self.folder, self.pages, toml)

    def engine(self, toml="", **options):
        return Engine.open(self.configure(toml), **options)

    def offers(self, url, toml="", limit=5, **options):
        return [link.url for link in self.engine(toml, **options).recommend([url], limit)]
