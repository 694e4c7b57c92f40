"""Reads the TOML file, and says in plain words what is wrong with it."""

import os
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from wsdm_adapt.config.attributes import AttributeSource
from wsdm_adapt.config.rules import RuleSection
from wsdm_adapt.config.sections import Config, GroupSection, Section
from wsdm_adapt.errors import ConfigError, did_you_mean

ConfigSource = str | os.PathLike[str] | Config

# For values that do not belong in a file under version control. The environment wins.
_VARIABLES = {
    "WSDM_ADAPT_STORE_URL": ("store", "url"),
    "WSDM_ADAPT_SECRET": ("sessions", "secret"),
    "WSDM_ADAPT_METRICS_TOKEN": ("metrics", "token"),
}

# Sections whose keys are names that the owner chooses, and what each of those holds.
_NAMED_TABLES: dict[str, type[BaseModel]] = {
    "attributes": AttributeSource,
    "experiment": GroupSection,
    "rules": RuleSection,
}

_EXPECTED = {
    "bool_type": "true or false, without quotes",
    "dict_type": "a table",
    "float_type": "a number, without quotes",
    "int_type": "a whole number, without quotes",
    "list_type": 'a string or a list of strings, such as ["a", "b"]',
    "model_type": "a table",
    "string_type": "a string in quotes",
}


def load_config(source: ConfigSource) -> Config:
    if isinstance(source, Config):
        return source
    path = Path(source).absolute()
    try:
        text = path.read_text(encoding="utf-8-sig")
        sections = _with_environment(tomllib.loads(text))
        return Config.model_validate(sections, context={"path": path})
    except FileNotFoundError:
        hint = 'Run `wsdm-adapt init`, or write two lines: [site] and sitemap = "sitemap.xml".'
        raise ConfigError(f"{path}: no such configuration file. {hint}") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}.{_syntax_hint(text, str(error))}") from None
    except RecursionError:
        raise ConfigError(f"{path}: the values are nested too deeply.") from None
    except ValidationError as errors:
        raise ConfigError("\n".join(f"{path}: {_describe(e)}" for e in errors.errors())) from None


def _with_environment(sections: dict[str, Any]) -> dict[str, Any]:
    for variable, (section, key) in _VARIABLES.items():
        if (value := os.environ.get(variable)) and isinstance(sections.get(section, {}), dict):
            sections.setdefault(section, {})[key] = value
    return sections


def _syntax_hint(text: str, message: str) -> str:
    place = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rpartition("\n")[2]
    if re.search("[“”‘’]", line):
        return ' Use straight quotes (").'
    if "\N{NO-BREAK SPACE}" in line:
        return " The line holds a no-break space. Type an ordinary one in its place."
    if line.startswith("```"):
        return " Remove the lines of backticks."
    if "\\" in line:
        return " Put text that holds a backslash in single quotes."
    if message.startswith("Invalid value"):
        return " Text goes in quotes; true and false are in lower case."
    return ""


def _describe(error: ErrorDetails) -> str:
    names = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    if names[:2] == ["rules", "*"]:
        # The owner wrote these keys directly under [rules].
        del names[1]
    key = f"[{names[0]}] {'.'.join(names[1:])}".rstrip()
    for variable, place in _VARIABLES.items():
        if place == tuple(names) and os.environ.get(variable):
            key += f" (from {variable})"
    kind = error["type"]
    if kind == "extra_forbidden":
        return _describe_unknown(names, is_table=isinstance(error["input"], dict))
    if kind == "missing" and names[0] == "attributes":
        return f"{key} is required."
    if kind == "missing":
        return '[site] sitemap is required. Under [site], add: sitemap = "sitemap.xml"'
    if kind in _EXPECTED:
        shown = "" if {"secret", "token"} & {*names} else f", not {error['input']!r}"
        return f"{key} must be {_EXPECTED[kind]}{shown}."
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{key}: {cause}."


def _describe_unknown(names: list[str], *, is_table: bool) -> str:
    keys_by_section = {
        name: list(field.annotation.model_fields)
        for name, field in Config.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
    }
    word = names[-1]
    if table := _NAMED_TABLES.get(names[0]):
        return f"[{'.'.join(names[:-1])}] has no key {word!r}.{_choices(word, table.model_fields)}"
    if len(names) > 1:
        problem, known = f"[{names[0]}] has no key {word!r}.", keys_by_section[names[0]]
    elif is_table:
        problem, known = f"there is no section [{word}].", list(Config.model_fields)
    else:
        problem, known = f"the key {word!r} stands outside any section.", list(Config.model_fields)
    for section, keys in keys_by_section.items():
        if word in keys:
            return f"{problem} It belongs under [{section}]."
    hint = _choices(word, known)
    if names[:-1] == ["policy"]:
        hint += " A policy's own constants go under [policy.params]."
    return problem + hint


def _choices(word: str, known: Collection[str]) -> str:
    return did_you_mean(word, known) or f" Choose from: {', '.join(known)}."
