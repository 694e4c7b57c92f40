"""The app behind `wsdm-adapt serve`: a folder of HTML, or nothing but our own URLs."""

import os
from pathlib import Path, PurePath

from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.sources import Folder
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt.store import cache_folder
from wsdm_adapt_asgi.middleware import ASGIMiddleware

# Nearly as small as level 9, in half the time. A personal page is compressed for each view.
_GZIP_LEVEL = 4


def static_site(config: Config, folder: Path | None) -> ASGIApp:
    site = Starlette()
    # Nobody is hosting us, so a bad sitemap may stop the start. `app:` is read from the folder.
    is_in_folder = folder and config.site.sitemap_is_in_app
    model = None if is_in_folder else read_sitemap(config)
    if folder is None:
        return ASGIMiddleware(site, config.with_fragments())
    _refuse_to_publish_secrets(config, folder)
    prefix = Folder(folder, model).prefix if model else ""
    site.mount(prefix, _Files(directory=folder, html=True))
    return GZipMiddleware(ASGIMiddleware(site, config), compresslevel=_GZIP_LEVEL)


def _refuse_to_publish_secrets(config: Config, folder: Path) -> None:
    private = {"the configuration": config.path, "[store] cache": cache_folder(config)}
    if "://" not in config.store.url:
        private["the store"] = config.resolve(config.store.url)
    for name, path in private.items():
        if path.resolve().is_relative_to(folder.resolve()):
            raise AdaptError(
                f"{folder} holds {name}, {path}, which anyone could then download."
                " Keep it outside the folder that is served."
            )


class _Files(StaticFiles):
    """Also finds /about in about.html, and keeps files such as .git and .env to itself."""

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        is_hidden = any(name[0] == "." and name != ".well-known" for name in PurePath(path).parts)
        # Some versions of Starlette raise on a null byte.
        if is_hidden or "\0" in path:
            return "", None
        found = super().lookup_path(path)
        return found if found[1] else super().lookup_path(f"{path}.html")
