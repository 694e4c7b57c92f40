"""The recipes in the manual, read from there so that what is tested is what is printed."""

import re
import shutil
from pathlib import Path

from tests.support import servers

_ROOT = Path(__file__).parents[2]
_MANUAL = "\n".join((_ROOT / "docs" / page).read_text("utf-8") for page in ["recipes.md", "cdn.md"])
_SITES = _ROOT / "tests" / "hosts" / "sites"
_PROGRAMS = {
    "gunicorn": servers.gunicorn,
    "uvicorn": servers.uvicorn,
    "waitress-serve": servers.waitress,
}

COMMANDS = dict(re.findall(r"^\| (.+) \| `(.+:application)` \|$", _MANUAL, re.MULTILINE))


def listings(heading):
    section = re.split(r"\n##+ ", _MANUAL.partition(f"## {heading}\n")[2])[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def follow_recipe(heading, folder, site=None):
    """Writes the recipe's files, and one of the sample sites as `mysite`."""
    for listing in listings(heading):
        name = listing.splitlines()[0].removeprefix("# ")
        (folder / name).write_text(listing, encoding="utf-8")
    if site:
        shutil.copy(_SITES / "content.py", folder)
        if (_SITES / site).is_dir():
            shutil.copytree(_SITES / site, folder / "mysite")
        else:
            shutil.copy(_SITES / f"{site}.py", folder / "mysite.py")


def serve(name, folder, *more_options):
    program, *options, app = COMMANDS[name].split()
    return _PROGRAMS[program](folder, app, *options, *more_options)
