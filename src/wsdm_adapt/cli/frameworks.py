"""Works out from a project's files which line its owner has to add, and where."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_WSGI = "from wsdm_adapt import WSGIMiddleware\n{app} = WSGIMiddleware({app}, {config})"
_ASGI = "from wsdm_adapt_asgi import ASGIMiddleware\n{app} = ASGIMiddleware({app}, {config})"
# `fastapi dev` and `fastapi run` look for a FastAPI object, which a wrapper would hide.
_FASTAPI = (
    "from wsdm_adapt_asgi import ASGIMiddleware\n"
    "{app}.add_middleware(ASGIMiddleware, config={config})"
)
_FLASK = "from wsdm_adapt_flask import Adapt\nAdapt({app}, {config})"

# By the call that makes the app: the framework, where the lines go, and the lines.
_AT_THE_END, _AFTER_THE_APP = "at the end of", "after the app is made in"
_MAKERS = {
    "get_wsgi_application": ("Django under WSGI", _AT_THE_END, _WSGI),
    "get_asgi_application": ("Django under ASGI", _AT_THE_END, _ASGI),
    "Flask": ("Flask", _AFTER_THE_APP, _FLASK),
    "FastAPI": ("FastAPI", _AFTER_THE_APP, _FASTAPI),
    "Starlette": ("Starlette", _AT_THE_END, _ASGI),
}
_APP = re.compile(rf"^\s*(\w+)(?:: *\w+)? *= *(?:\w+\.)?({'|'.join(_MAKERS)})\(", re.MULTILINE)
# An app that comes as a package, such as a wiki, is made by a call of its own in one of these.
_ENTRY_FILES = {"wsgi.py": ("WSGI", _AT_THE_END, _WSGI), "asgi.py": ("ASGI", _AT_THE_END, _ASGI)}
_ENTRY = re.compile(r"^(app|application) *=", re.MULTILINE)
_NOT_THE_APP = {"node_modules", "site-packages", "test", "tests"}
_FILES_READ = 2000


def wrapping_advice(config: Path, *, is_folder: bool) -> str:
    """Return the lines to add to each app in this project, under a heading that says where.

    With no app to be found, a running site gets every kind of line, and a folder gets none.
    """
    here = Path.cwd()
    name = json.dumps(path_from(here, config), ensure_ascii=False)
    advice = []
    for file in islice(_python_files(here), _FILES_READ):
        source = file.read_text("utf-8", "replace")
        if found := _APP.search(source):
            framework, where, lines = _MAKERS[found[2]]
        elif file.name in _ENTRY_FILES and (found := _ENTRY.search(source)):
            framework, where, lines = _ENTRY_FILES[file.name]
        else:
            continue
        heading = f"For {framework}, add this {where} {file.relative_to(here)}:"
        advice.append(indented(heading, lines.format(app=found[1], config=name)))
    if not (advice or is_folder):
        advice = [
            indented(f"For {kind}, add:", lines.format(app="app", config=name))
            for kind, lines in [("Flask", _FLASK), ("any WSGI app", _WSGI), ("any ASGI app", _ASGI)]
        ]
    return "\n".join(advice)


def path_from(folder: Path, file: Path) -> str:
    """Return the relative path to a file. It is between real folders, as ".." would be."""
    return os.path.relpath(file.parent.resolve() / file.name, folder.resolve())


def indented(heading: str, lines: str) -> str:
    """Return a heading, and these lines indented below it."""
    return f"{heading}\n\n" + "".join(f"    {line}\n" for line in lines.splitlines())


def _python_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        if "pyvenv.cfg" in files:
            folders.clear()
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_THE_APP)
        paths = (Path(folder, name) for name in sorted(files, reverse=True) if name.endswith(".py"))
        yield from (path for path in paths if path.is_file() and os.access(path, os.R_OK))
