"""`wsdm-adapt serve`."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import click
import uvicorn

from wsdm_adapt.cli.built_folder import walk
from wsdm_adapt.cli.common import config_option, counted
from wsdm_adapt.config import Config
from wsdm_adapt.ingest.crawl.sources import FolderSite
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt_asgi.static import static_site

_SYMLINKS_NAMED = 20
# An address to listen on that stands for all of them, and one at which to reach it.
_LOOPBACKS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command("serve")
@click.argument(
    "folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@config_option
def command(folder: Path | None, host: str, port: int, config: Config) -> None:
    """Serve FOLDER, a static site, with its blocks.

    Without FOLDER, answer only /_adapt/, for a static site that your own server sends.
    """
    app = static_site(config, folder)
    if folder:
        _name_outside_symlinks(folder)
    # An access log would hold visitors' addresses. At the level "info", uvicorn would announce
    # the host's root, where a site under a prefix has no page.
    options = uvicorn.Config(app, host, port, access_log=False, log_level="warning", workers=1)
    with suppress(KeyboardInterrupt):
        _AnnouncingServer(options, _first_url(config, folder)).run()


class _AnnouncingServer(uvicorn.Server):
    """Prints an address to open, once it is listening and so knows its port."""

    def __init__(self, options: uvicorn.Config, url: str) -> None:
        super().__init__(options)
        self._url = url

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            host, port = self.servers[0].sockets[0].getsockname()[:2]
            host = _LOOPBACKS.get(host, host)
            host = f"[{host}]" if ":" in host else host
            click.echo(f"Serving http://{host}:{port}{self._url} (Ctrl+C stops it)")


def _first_url(config: Config, folder: Path | None) -> str:
    """Return the path of the site's topmost page that will be served, or else of our script."""
    if folder is None:
        return "/_adapt/view.js"
    if config.site.sitemap_is_in_app:
        return "/"
    model = read_sitemap(config)
    files = FolderSite(folder, model)
    for page in sorted(model.pages, key=lambda page: (page.url.count("/"), len(page.url))):
        if (file := files.file_of(page)) and _is_inside(file, folder):
            return page.url
    return f"{files.prefix}/"


def _name_outside_symlinks(folder: Path) -> None:
    symlinks = (Path(entry) for entry in walk(folder) if entry.is_symlink())
    links = [link for link in symlinks if not _is_inside(link, folder)]
    if not links:
        return
    lines = [f"    {link.relative_to(folder)} -> {link.readlink()}" for link in links]
    click.echo(
        f"Not serving {counted(len(links), 'symlink')} to outside the folder. Pages that need such"
        " a file will lack it, unless you serve a copy made with `cp -RL`.",
        err=True,
    )
    more = [f"    and {len(links) - _SYMLINKS_NAMED:,} more"] * (len(links) > _SYMLINKS_NAMED)
    click.echo("\n".join(lines[:_SYMLINKS_NAMED] + more), err=True)


def _is_inside(path: Path, folder: Path) -> bool:
    # Path.resolve would raise on a loop of symlinks.
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())
