"""Builds hand-written layouts on the real CSS of Bootstrap and Tailwind.

`main` is "flex" or "grid" for a <main> of that display, or "none" for a page without one.
"""

import shutil
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gallery import content
from gallery.builders.generators import write_sitemap
from gallery.workspace import Workspace, run, write

_PICTURE = """\
<svg xmlns="http://www.w3.org/2000/svg" width="600" height="400" viewBox="0 0 600 400">
<path d="M0 0h600v400H0z" fill="{}"/><circle cx="300" cy="200" r="90" fill="#fff8"/></svg>
"""


def bootstrap(workspace: Workspace, folder: Path, *, main: str) -> None:
    """Build a site with a shop and a journal on Bootstrap."""
    copy_bootstrap(workspace, folder)
    _render(folder, "bootstrap.html", main)


def tailwind(workspace: Workspace, folder: Path, *, main: str) -> None:
    """Build the same site on Tailwind, with its typography plugin for prose."""
    workspace.npm_install("tailwindcss", "@tailwindcss/cli", "@tailwindcss/typography")
    _render(folder, "tailwind.html", main)
    # Tailwind looks for its packages from the input's folder upwards, and skips files that git
    # ignores unless a pattern names them.
    source = folder / "input.css"
    source.write_text(
        '@import "tailwindcss" source(none);\n'
        '@source "./**/*.html";\n'
        '@plugin "@tailwindcss/typography";\n'
    )
    run(workspace.node_modules / ".bin/tailwindcss", "-i", source, "-o", "site.css", cwd=folder)
    source.unlink()


def copy_bootstrap(workspace: Workspace, folder: Path) -> None:
    """Put Bootstrap's style sheet in a folder."""
    workspace.npm_install("bootstrap")
    shutil.copy(workspace.node_modules / "bootstrap/dist/css/bootstrap.min.css", folder)


def _render(folder: Path, template_name: str, main: str) -> None:
    loader = FileSystemLoader(Path(__file__).with_name("layouts"))
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    template = templates.get_template(template_name)

    def page(path: str, kind: str, title: str, **values: object) -> None:
        html = template.render(site=content, main=main, kind=kind, title=title, **values)
        write(folder / path / "index.html", html)

    def cards(items: list[tuple[str, str, str]]) -> list[dict[str, object]]:
        return [
            {"url": url, "title": title, "text": text, "picture": f"/pictures/{number}.svg"}
            for number, (url, title, text) in enumerate(items)
        ]

    shop = cards([(f"/shop/{p.slug}/", p.title, f"£{p.price}") for p in content.PRODUCTS])
    page("", "home", content.TAGLINE, cards=shop[:3])
    page("shop", "listing", "Shop", cards=shop)
    for number, product in enumerate(content.PRODUCTS):
        write(folder / f"pictures/{number}.svg", _PICTURE.format(content.colour(number)))
        picture = shop[number]["picture"]
        page(f"shop/{product.slug}", "product", product.title, product=product, picture=picture)
    for section, title in content.SECTIONS.items():
        items = [(f"/{a.path}/", a.title, a.summary) for a in content.in_section(section)]
        page(section, "listing", title, cards=cards(items))
    for article in content.ARTICLES:
        page(article.path, "article", article.title, article=article)
    write_sitemap(folder)
