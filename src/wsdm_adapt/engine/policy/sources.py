"""Finds the text of the configured policies, and compiles it."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple, Self

from wsdm_adapt.asl import Interpreter, LoadError, Program, evaluator_for
from wsdm_adapt.asl.parser import MAX_SOURCE
from wsdm_adapt.asl.values import Scalar
from wsdm_adapt.config import Config
from wsdm_adapt.errors import did_you_mean

_BUNDLED = Path(str(files("wsdm_adapt") / "policies"))


class Source(NamedTuple):
    """One policy's name and text."""

    file: str  # As errors name it.
    text: str


class Definition(NamedTuple):
    """All that makes one version of a site's policy."""

    sources: tuple[Source, ...]
    params: Mapping[str, Scalar]
    # Of a version that was edited in the console: a digest of the files that it stands in for.
    replaces: str = ""

    @classmethod
    def read(cls, config: Config) -> Self:
        sources = tuple(read_source(config, name) for name in dict.fromkeys(config.policy.use))
        return cls(sources, config.policy.params)

    @classmethod
    def from_json(cls, text: str) -> Self:
        sources, *others = json.loads(text)
        return cls(tuple(Source(*source) for source in sources), *others)

    def to_json(self) -> str:
        return json.dumps(self, sort_keys=True)

    def in_place_of(self, files: "Definition") -> "Definition":
        """Return this definition, marked to stay in force while the files are as they are."""
        is_same = (self.sources, self.params) == (files.sources, files.params)
        return files if is_same else self._replace(replaces=_digest(files.to_json()))

    def compile(self, config: Config) -> Interpreter:
        """Return the interpreter of these policies."""
        programs = [Program(text, file, self.params) for file, text in self.sources]
        declared = [name for program in programs for name in program.params]
        for name in self.params:
            if name not in declared:
                listed = f" Choose from: {', '.join(dict.fromkeys(declared))}." if declared else ""
                hint = did_you_mean(name, declared) or listed
                cause = f"no policy in use declares {name!r}.{hint}"
                raise LoadError(f"{config.path}: [policy.params]: {cause}")
        return Interpreter(programs, evaluator_for, config.policy.max_cells)


def stands_for(stored: str, files: str) -> bool:
    """Return whether a stored definition is the files', or was edited while they were as now."""
    return stored == files or Definition.from_json(stored).replaces == _digest(files)


def _digest(definition: str) -> str:
    return hashlib.sha256(definition.encode()).hexdigest()


@cache
def bundled_names() -> list[str]:
    """Return the names of the bundled policies, sorted."""
    return sorted(path.stem for path in _BUNDLED.glob("*.asl"))


def read_source(config: Config, name: str) -> Source:
    """Read a bundled policy by its name, or another by its path."""
    is_bundled = name in bundled_names()
    path = _BUNDLED / f"{name}.asl" if is_bundled else config.resolve(name)
    try:
        # Opening a pipe or a device could wait for ever.
        if not path.is_file():
            raise _not_found(config, name)
        with path.open(encoding="utf-8-sig") as file:
            return Source(path.name if is_bundled else name, file.read(MAX_SOURCE + 1))
    except OSError as error:
        raise LoadError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LoadError(f"{path}: not UTF-8. Save the file as UTF-8.") from None


def file_states(config: Config) -> list[object]:
    """Return a value that changes whenever one of the owner's policy files does."""
    states: list[object] = []
    for name in config.policy.use:
        if name in bundled_names():
            continue
        try:
            status = config.resolve(name).stat()
            states.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            states.append(None)
    return states


def _not_found(config: Config, name: str) -> LoadError:
    names = bundled_names()
    own = [path.name for path in config.path.parent.glob("*.asl")]
    hint = did_you_mean(name, names + own) or f" The bundled ones are: {', '.join(names)}."
    cause = f"{name!r} is neither a bundled policy nor a file.{hint}"
    return LoadError(f"{config.path}: [policy] use: {cause}")
