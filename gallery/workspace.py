"""The folder where the gallery keeps other people's packages and the sites built from them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock

SOURCE = Path(__file__).parent
DEFAULT_FOLDER = SOURCE.parent / ".gallery"


class GalleryError(Exception):
    """A site could not be built, started or measured."""


def run(*command: object, cwd: Path, **variables: str) -> str:
    """Run a command with extra environment variables, and return what it printed."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words,
            cwd=cwd,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    except FileNotFoundError:
        raise GalleryError(f"{words[0]} is not installed.") from None
    if result.returncode:
        raise GalleryError(f"`{' '.join(words)}` failed in {cwd}:\n{result.stdout}{result.stderr}")
    return result.stdout


def write(file: Path, text: str) -> None:
    """Write a file, and any folders that it needs."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


class Workspace:
    """Installs pinned packages and builds sites when first asked, and reuses them afterwards."""

    def __init__(self, folder: Path = DEFAULT_FOLDER) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._environment = self.folder / "env"
        self.python = self._environment / "bin" / "python"
        self.site_packages = Path(
            sysconfig.get_path("purelib", "venv", {"base": self._environment})
        )
        self.node_modules = self.folder / "node_modules"

    def built(self, name: str, build: Callable[["Workspace", Path], None]) -> Path:
        """Return a site's folder, which `build` fills if it is missing or out of date."""
        folder = self.folder / "sites" / name
        stamp = folder.with_name(f"{name}.built")
        with FileLock(self.folder / "lock"):
            if not (folder.is_dir() and stamp.exists() and stamp.read_text() == _inputs_digest()):
                stamp.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                build(self, folder)
                stamp.write_text(_inputs_digest())
        return folder

    def pip_install(self, *packages: str) -> None:
        """Install packages from PyPI, at the versions in constraints.txt."""
        if not self.python.exists():
            venv.create(self._environment, symlinks=True)
        options = ["--quiet", "--python", self.python, "--constraint", SOURCE / "constraints.txt"]
        run(sys.executable, "-m", "uv", "pip", "install", *options, *packages, cwd=self.folder)

    def npm_install(self, *packages: str) -> None:
        """Install packages from npm, at the versions in package.json."""
        pins = json.loads((SOURCE / "package.json").read_text())["dependencies"]
        wanted = [f"{name}@{pins[name]}" for name in packages if self._version(name) != pins[name]]
        if wanted:
            options = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts", "-E"]
            run("npm", "install", "--prefix", self.folder, *options, *wanted, cwd=self.folder)

    def _version(self, package: str) -> str | None:
        manifest = self.node_modules / package / "package.json"
        return json.loads(manifest.read_text())["version"] if manifest.exists() else None


def _inputs_digest() -> str:
    """Return a digest of the files that decide what a built site holds."""
    files: Iterable[Path] = [
        *(
            SOURCE / name
            for name in ["articles.md", "constraints.txt", "content.py", "package.json"]
        ),
        *sorted((SOURCE / "builders").rglob("*.*")),
    ]
    contents = (file.read_bytes() for file in files if file.suffix != ".pyc")
    return hashlib.sha256(b"".join(contents)).hexdigest()
