"""Runs a site as it was built, and then as a new user would adopt it: `init` and the one line."""

import re
import shutil
import sys
import textwrap
from pathlib import Path

from gallery.sites import GallerySite
from gallery.workspace import GalleryError, Workspace, run
from tests.support.servers import HOST, Server

_WRAPPING_LINES = re.compile(r"^ +from wsdm_adapt import .+\n.+\n", re.MULTILINE)


def find_programs(product: Path | None) -> Path:
    """Return the folder that has `wsdm-adapt`, for a checkout, an environment or this Python."""
    if product is None:
        return Path(sys.executable).parent
    for folder in (product / ".venv/bin", product / "bin"):
        if (folder / "wsdm-adapt").exists():
            return folder.absolute()
    raise GalleryError(f"{product} has neither .venv/bin/wsdm-adapt nor bin/wsdm-adapt.")


class Adoption:
    """A copy of a built site in `folder`, which is empty, and the product in `programs`."""

    def __init__(self, site: GallerySite, workspace: Workspace, programs: Path, folder: Path):
        self._wsgi = site.wsgi
        self._workspace = workspace
        self._programs = programs
        self._folder = folder
        copy = folder if site.wsgi else folder / "site"
        shutil.copytree(workspace.built(site.name, site.build), copy, dirs_exist_ok=True)

    def plain_server(self) -> Server:
        """Return a server of the site without the product. Use it before `adopt`."""
        if self._wsgi:
            return self._django_server()
        options = ["--bind", HOST, "--directory", "site"]
        return Server(self._folder, sys.executable, "-m", "http.server", *options, "{port}")

    def adopt(self, running_site: Server) -> None:
        """Run `init`, and add the lines that it prints to a Django project."""
        source = running_site.origin if self._wsgi else "site"
        command = [self._programs / "wsdm-adapt", "init", source, "--consent", "none"]
        # A busy machine must not change which pages have been read.
        command += ["--seconds", "3600"]
        advice = run(*command, cwd=self._folder)
        if self._wsgi:
            lines = _WRAPPING_LINES.search(advice)
            if not lines or self._wsgi not in advice:
                raise GalleryError(f"`init` did not say what to add to {self._wsgi}:\n{advice}")
            with (self._folder / self._wsgi).open("a") as file:
                file.write(textwrap.dedent(lines[0]))

    def adopted_server(self) -> Server:
        """Return a server of the site with the product. Use it after `adopt`."""
        if self._wsgi:
            return self._django_server()
        command = [self._programs / "wsdm-adapt", "serve", "site", "--port", "{port}"]
        return Server(self._folder, *command)

    def run_module(self, name: str) -> None:
        """Import one of a Django project's modules in a process of its own."""
        run(*self._manage(), "shell", "--command", f"import {name}", cwd=self._folder)

    def _django_server(self) -> Server:
        return Server(self._folder, *self._manage(), "runserver", "--noreload", f"{HOST}:{{port}}")

    def _manage(self) -> list[object]:
        # The product's Python borrows the site's packages, so that neither environment changes.
        path = f"PYTHONPATH={self._workspace.site_packages}"
        return ["env", path, self._programs / "python", "manage.py"]
