"""The app behind `wsdm-adapt serve`: a folder of HTML, or nothing but our own URLs."""

import os
from pathlib import Path, PurePath

import anyio
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.sources import FolderSite
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt.store import cache_folder
from wsdm_adapt.text.built_blocks import without_built_blocks
from wsdm_adapt_asgi.middleware import ASGIMiddleware

# Nearly as small as level 9, in half the time. A personal page is compressed for each view.
_GZIP_LEVEL = 4


def static_site(config: Config, folder: Path | None) -> ASGIApp:
    site = Starlette()
    # Nobody is hosting us, so a bad sitemap may stop the start. `app:` is read from the folder.
    is_in_folder = folder and config.site.sitemap_is_in_app
    model = None if is_in_folder else read_sitemap(config)
    if folder is None:
        # The pages are served elsewhere, so this app has none to read.
        keys = config.site.model_copy(update={"read_pages": False})
        return ASGIMiddleware(site, config.with_fragments().model_copy(update={"site": keys}))
    _refuse_to_publish_store(config, folder)
    if config.unlisted.not_found is None:
        config = config.with_not_found()
    prefix = FolderSite(folder, model).prefix if model else ""
    site.mount(prefix, _Files(folder, config))
    return GZipMiddleware(ASGIMiddleware(site, config), compresslevel=_GZIP_LEVEL)


def _refuse_to_publish_store(config: Config, folder: Path) -> None:
    """Raise AdaptError if the store or its cache is in the folder, under a name that is served."""
    private = {"[store] cache": cache_folder(config)}
    if "://" not in config.store.url:
        private = {"the store": config.resolve(config.store.url), **private}
    for name, path in private.items():
        if _is_served(path, folder):
            beside = "the configuration and " if _is_served(config.path, folder) else ""
            raise AdaptError(
                f"{folder} holds {beside}{name}, {path}, which anyone could then download."
                " Keep it outside the folder that is served, or start its name with a dot."
            )


def _is_served(path: Path, folder: Path) -> bool:
    path, folder = path.resolve(), folder.resolve()
    return path.is_relative_to(folder) and not _is_hidden(path.relative_to(folder))


def _is_hidden(path: PurePath) -> bool:
    return any(name[0] == "." and name != ".well-known" for name in path.parts)


class _Files(StaticFiles):
    """Serves a folder as a static host would, less its hidden files and our configuration."""

    def __init__(self, folder: Path, config: Config) -> None:
        super().__init__(directory=folder, html=True)
        self._config_path = str(config.path.resolve()).casefold()

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        # Some versions of Starlette raise on a null byte.
        if _is_hidden(PurePath(path)) or "\0" in path:
            return "", None
        file, status = super().lookup_path(path)
        if status is None:
            file, status = super().lookup_path(f"{path}.html")
        # An editor's backup adds to the name, and some file systems ignore case.
        return ("", None) if file.casefold().startswith(self._config_path) else (file, status)

    async def get_response(self, path: str, scope: Scope) -> Response:
        """Return the file, less any block that `build` wrote, since the middleware adds its own."""
        response = await super().get_response(path, scope)
        if not (isinstance(response, FileResponse) and response.media_type == "text/html"):
            return response
        built = await anyio.Path(response.path).read_bytes()
        if (page := without_built_blocks(built)) == built:
            return response
        del response.headers["content-length"], response.headers["accept-ranges"]
        return Response(page, response.status_code, response.headers)
