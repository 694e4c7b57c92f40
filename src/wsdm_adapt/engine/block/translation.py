"""Translates the heading, the reasons and the controls, by the owner's phrases and our own."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Translate
from wsdm_adapt.errors import ConfigError

_BLANK = re.compile(r"\{\w*\}")
# Tags that are served by the phrases of another, ahead of those of their bare language.
_SERVED_BY = {
    **dict.fromkeys(["zh-tw", "zh-hk", "zh-mo"], "zh-hant"),
    **dict.fromkeys(["zh-cn", "zh-sg"], "zh-hans"),
    **dict.fromkeys(["pt-ao", "pt-mz", "pt-cv"], "pt-pt"),
    "iw": "he",
}
_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "iw", "ps", "sd", "ug", "ur", "yi"}
# Without these, the punctuation of a title such as "C++" is reordered by the sentence around it.
_ISOLATED = "\N{FIRST STRONG ISOLATE}\\g<0>\N{POP DIRECTIONAL ISOLATE}"


class Phrase:
    """An English phrase, in which a word in braces stands for any text: "Part of {page}"."""

    def __init__(self, text: str) -> None:
        self.blanks = _BLANK.findall(text)
        self._pattern = re.compile("(.+?)".join(map(re.escape, _BLANK.split(text))), re.DOTALL)

    def match(self, text: str) -> dict[str, str] | None:
        """Return what fills each blank, or None if the text is not this phrase."""
        found = self._pattern.fullmatch(text)
        return dict(zip(self.blanks, found.groups(), strict=True)) if found else None


_Translations = list[tuple[Phrase, str]]


class Translator:
    """Tries the owner's phrases for a language first, and then the bundled ones.

    The controls' phrases are bundled apart, so that none is mistaken for a policy's reason.
    """

    def __init__(self, config: Config, *, for_controls: bool = False) -> None:
        self._heading = config.block.heading
        self._has_own_heading = "heading" in config.block.model_fields_set
        self._owners = _owners_translations(config)
        self._bundled = _bundled_translations(for_controls)
        self.for_language = lru_cache(maxsize=256)(self._for_language)
        self.heading = lru_cache(maxsize=256)(self._heading_in)
        self.translate = lru_cache(maxsize=16_384)(self._translate)

    def _for_language(self, language: str) -> Translate | None:
        """Return `translate`, or None if there are no phrases for this language."""
        is_known = any(tag in self._owners or tag in self._bundled for tag in _fallbacks(language))
        return self.translate if is_known else None

    def _heading_in(self, language: str) -> str:
        """Return the heading. One that the owner wrote is translated by the owner alone."""
        if self._has_own_heading:
            return _look_up(self._owners, language, self._heading) or self._heading
        return self._translate(language, self._heading)

    def _translate(self, language: str, text: str) -> str:
        """Return the text in this language, or as it is if no phrase matches it."""
        owners = _look_up(self._owners, language, text)
        return owners or _look_up(self._bundled, language, text) or text


@lru_cache(maxsize=256)
def is_right_to_left(language: str) -> bool:
    return language.lower().partition("-")[0] in _RIGHT_TO_LEFT


@lru_cache(maxsize=256)
def _fallbacks(language: str) -> list[str]:
    """Return the tags whose phrases serve a language, best first: zh-tw, zh-hant, zh."""
    parts = language.lower().replace("_", "-").split("-")
    tags = ["-".join(parts[:length]) for length in range(len(parts), 0, -1)]
    return [each for tag in tags for each in (tag, _SERVED_BY.get(tag)) if each]


def _look_up(by_tag: Mapping[str, _Translations], language: str, text: str) -> str | None:
    for tag in _fallbacks(language):
        for phrase, translation in by_tag.get(tag, ()):
            if (filled := phrase.match(text)) is not None:
                return _fill(translation, filled)
    return None


def _fill(translation: str, filled: Mapping[str, str]) -> str:
    return _BLANK.sub(lambda blank: filled[blank[0]], translation)


def _longest_first(translations: Mapping[str, str]) -> _Translations:
    """Return them in the order to try, since a shorter phrase's blank could swallow a longer."""
    originals = sorted(translations, key=len, reverse=True)
    return [(Phrase(original), translations[original]) for original in originals]


def _owners_translations(config: Config) -> dict[str, _Translations]:
    by_tag: dict[str, _Translations] = {}
    for language, translations in config.block.translations.items():
        for original, translation in translations.items():
            if extra := set(_BLANK.findall(translation)) - set(_BLANK.findall(original)):
                raise ConfigError(
                    f"{config.path}: [block.translations.{language}]: the translation of"
                    f" {original!r} has {min(extra)}, which the original lacks."
                )
        tag = language.lower().replace("_", "-")
        by_tag.setdefault(tag, []).extend(_longest_first(translations))
    return by_tag


@cache
def _bundled_translations(for_controls: bool) -> dict[str, _Translations]:
    """Read every language at start-up, because no request may touch the disk."""
    by_tag = {}
    for file in Path(__file__).with_name("languages").glob("*.toml"):
        tables = tomllib.loads(file.read_text(encoding="utf-8"))
        phrases = tables["block"] | (tables["controls"] if for_controls else {})
        if is_right_to_left(file.stem):
            phrases = {original: _BLANK.sub(_ISOLATED, text) for original, text in phrases.items()}
        by_tag[file.stem] = _longest_first(phrases)
    return by_tag
