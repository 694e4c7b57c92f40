"""Builds a Wagtail site and an Oscar shop, each a Django project with a filled database.

The files under wagtail/ and oscar/ are copied into the project, and run only there.
"""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from gallery import content
from gallery.builders.frameworks import copy_bootstrap
from gallery.workspace import Workspace, run

_HERE = Path(__file__).parent


def wagtail(workspace: Workspace, folder: Path) -> None:
    """Build the project that `wagtail start` makes, with page types and Bootstrap templates."""
    workspace.pip_install("wagtail")
    run(workspace.python, "-m", "wagtail.bin.wagtail", "start", "mysite", ".", cwd=folder)
    shutil.copytree(_HERE / "wagtail", folder, dirs_exist_ok=True)
    copy_bootstrap(workspace, folder / "mysite/static/css")
    run(workspace.python, "manage.py", "makemigrations", "home", cwd=folder)
    _fill(workspace, folder)


def oscar(workspace: Workspace, folder: Path) -> None:
    """Build a shop that has Oscar's own templates and a small catalogue."""
    workspace.pip_install("django-oscar[sorl-thumbnail]", "whoosh")
    run(workspace.python, "-m", "django", "startproject", "shop", ".", cwd=folder)
    shutil.copytree(_HERE / "oscar", folder, dirs_exist_ok=True)
    _fill(workspace, folder)


def _fill(workspace: Workspace, folder: Path) -> None:
    """Make the project's tables, and run its fill.py on the sample text."""
    sample = {
        "tagline": content.TAGLINE,
        "welcome": content.WELCOME,
        "sections": content.SECTIONS,
        "articles": [
            {name: getattr(each, name) for name in ["section", "slug", "title", "summary", "html"]}
            for each in content.ARTICLES
        ],
        "products": [asdict(product) for product in content.PRODUCTS],
        "colours": [content.colour(number) for number in range(len(content.ARTICLES))],
    }
    shutil.copy(_HERE / "pictures.py", folder)
    (folder / "sample.json").write_text(json.dumps(sample))
    run(workspace.python, "manage.py", "migrate", cwd=folder)
    run(workspace.python, "manage.py", "shell", "--command", "import fill", cwd=folder)
