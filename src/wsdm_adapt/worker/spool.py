"""The files in which a stopping worker leaves what it could not store."""

import hashlib
import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import log
from wsdm_adapt.store import cache_folder

# About a million views. A store that never returns is not to fill the host's disk.
_MOST_BYTES = 256 * 2**20


class Spool:
    """JSON files in the cache folder, or in the temporary folder while that one is away or full."""

    def __init__(self, config: Config) -> None:
        url = config.store.url
        store = url if "://" in url else config.resolve(url).resolve()
        # Sites may share either folder, and none is to take another's views.
        site = hashlib.sha256(os.fsencode(f"{store} {config.path.name}")).hexdigest()[:16]
        self._cache = cache_folder(config)
        self._name = f"wsdm-adapt-outbox-{os.geteuid()}-{site}"

    def prepare(self) -> None:
        """Make the cache folder. Call it while the store is there, and so is its mount."""
        with suppress(OSError):
            self._cache.mkdir(0o700, exist_ok=True)

    def save(self, data: Any) -> None:
        """Write a new file, whole or not at all. Raises OSError if neither folder takes it."""
        with suppress(FileNotFoundError):
            if sum(path.stat().st_size for path in self._paths()) > _MOST_BYTES:
                raise OSError(f"{_MOST_BYTES >> 20} MB of earlier ones are waiting already.")
        text = json.dumps(data, separators=(",", ":"))
        try:
            _write(self._cache / self._name, text)
        except OSError:
            _write(Path(tempfile.gettempdir(), self._name), text)

    @property
    def is_empty(self) -> bool:
        return not self._paths()

    def read(self) -> Iterator[tuple[Path, Any]]:
        """Yield each file's path and data. The caller deletes it once the data is stored."""
        for path in self._paths():
            try:
                data = json.loads(path.read_bytes())
            except FileNotFoundError:
                continue  # Another worker has stored it.
            except ValueError:
                log.warning("%s is damaged, so its views are not stored.", path)
                path.replace(path.with_suffix(".damaged"))
                continue
            yield path, data

    def _paths(self) -> list[Path]:
        paths: list[Path] = []
        with suppress(OSError):
            paths += _files_in(self._cache / self._name)
        with suppress(OSError):
            paths += _files_in(Path(tempfile.gettempdir(), self._name))
        return paths


def _files_in(folder: Path) -> list[Path]:
    _check_owner(folder)
    return sorted(folder.glob("*.json"), key=os.path.getmtime)


def _write(folder: Path, text: str) -> None:
    folder.mkdir(0o700, exist_ok=True)
    _check_owner(folder)
    draft = folder / f"{secrets.token_hex(8)}.draft"
    try:
        draft.touch(0o600)
        with draft.open("w") as file:
            file.write(text)
            file.flush()
            os.fsync(file)
        draft.replace(draft.with_suffix(".json"))
    finally:
        draft.unlink(missing_ok=True)


def _check_owner(folder: Path) -> None:
    # Anyone can make a folder of this name in a shared temporary folder.
    if folder.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{folder} belongs to another user")
