"""Builds the sample text with static site generators, each in the theme that it is given."""

import json
import tempfile
from pathlib import Path

from gallery.content import ARTICLES, NAME, ORIGIN, SECTIONS, TAGLINE, WELCOME, in_section
from gallery.workspace import Workspace, run, write


def sphinx(workspace: Workspace, folder: Path, *, theme: str, package: str = "sphinx") -> None:
    """Build a manual with Sphinx."""
    workspace.pip_install("sphinx", "myst-parser", package)
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary)
        _write_articles(source)
        top = [*(f"{section}/index" for section in SECTIONS), *(a.path for a in in_section(""))]
        write(source / "index.md", f"# {NAME}\n\n{TAGLINE}\n\n{WELCOME}\n\n{_toctree(top)}")
        for section, title in SECTIONS.items():
            slugs = [article.slug for article in in_section(section)]
            write(source / section / "index.md", f"# {title}\n\n{_toctree(slugs)}")
        settings = {"project": NAME, "html_theme": theme, "extensions": ["myst_parser"]}
        write(source / "conf.py", _as_python(settings | {"copyright": NAME}))
        run(workspace.python, "-m", "sphinx", "-q", "-d", "doctrees", ".", folder, cwd=source)
    write_sitemap(folder, leave_out={"genindex.html", "search.html"})


def mkdocs(
    workspace: Workspace, folder: Path, *, theme: dict[str, object], package: str = "mkdocs"
) -> None:
    """Build a manual with MkDocs, which writes its own sitemap."""
    workspace.pip_install("mkdocs", package)
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary)
        _write_articles(source / "docs")
        contents = "".join(f"- [{title}]({name}/index.md)\n" for name, title in SECTIONS.items())
        write(source / "docs/index.md", f"# {NAME}\n\n{TAGLINE}\n\n{WELCOME}\n\n{contents}")
        for section, title in SECTIONS.items():
            items = "".join(f"- [{a.title}]({a.slug}.md)\n" for a in in_section(section))
            write(source / "docs" / section / "index.md", f"# {title}\n\n{items}")
        # JSON is YAML.
        settings = {"site_name": NAME, "site_url": f"{ORIGIN}/", "theme": theme}
        write(source / "mkdocs.yml", json.dumps(settings))
        run(workspace.python, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder, cwd=source)


def pelican(workspace: Workspace, folder: Path, *, theme: str = "notmyidea") -> None:
    """Build a blog with Pelican."""
    workspace.pip_install("pelican[markdown]")
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary)
        for day, article in enumerate(ARTICLES, 1):
            fields = f"Title: {article.title}\nSlug: {article.slug}\nDate: 2024-03-{day:02}\n"
            text = article.markdown
            for other in ARTICLES:
                for link in (f"({other.slug}.md)", f"(../{other.path}.md)"):
                    text = text.replace(link, f"(/{other.slug}.html)")
            file = f"{article.path}.md" if article.section else f"pages/{article.slug}.md"
            write(source / "content" / file, f"{fields}\n{text}\n")
        settings = {
            "SITENAME": NAME,
            "AUTHOR": "The workshop",
            "TIMEZONE": "UTC",
            "THEME": theme,
            "DEFAULT_PAGINATION": 10,
            "LINKS": [("About the workshop", "/pages/about.html"), ("Archive", "/archives.html")],
        }
        write(source / "pelicanconf.py", _as_python(settings))
        run(workspace.python, "-m", "pelican", "content", "--output", folder, cwd=source)
    write_sitemap(folder, leave_out={"authors.html", "categories.html", "tags.html"})


def write_sitemap(folder: Path, leave_out: frozenset[str] | set[str] = frozenset()) -> None:
    """List a folder's pages in sitemap.xml, as a generator's sitemap plugin would."""
    files = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.html"))
    urls = "".join(
        f"<url><loc>{ORIGIN}/{file.removesuffix('index.html')}</loc></url>\n"
        for file in files
        if file not in leave_out and not file.startswith("_")
    )
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    write(folder / "sitemap.xml", f'<urlset xmlns="{namespace}">\n{urls}</urlset>\n')


def _write_articles(folder: Path) -> None:
    for article in ARTICLES:
        write(folder / f"{article.path}.md", f"# {article.title}\n\n{article.markdown}\n")


def _toctree(entries: list[str]) -> str:
    return "\n".join(["```{toctree}", ":maxdepth: 2", "", *entries, "```", ""])


def _as_python(settings: dict[str, object]) -> str:
    return "".join(f"{name} = {value!r}\n" for name, value in settings.items())
