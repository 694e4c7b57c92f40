"""Puts the block's heading and reasons into the page's language, from the owner's phrases."""

import re
from functools import lru_cache

from wsdm_adapt.config import Config
from wsdm_adapt.errors import ConfigError

_BLANK = re.compile(r"\{\w*\}")


class Phrase:
    """Such as "Often read after {page}", whose blanks carry over into the translation."""

    def __init__(self, original: str, translation: str) -> None:
        self.blanks = _BLANK.findall(original)
        self._pattern = re.compile("(.+?)".join(map(re.escape, _BLANK.split(original))), re.DOTALL)
        self._translation = translation

    def translate(self, text: str) -> str | None:
        if (match := self._pattern.fullmatch(text)) is None:
            return None
        filled = dict(zip(self.blanks, match.groups(), strict=True))
        return _BLANK.sub(lambda blank: filled[blank[0]], self._translation)


class Translator:
    def __init__(self, config: Config) -> None:
        self._phrases: dict[str, list[Phrase]] = {}
        for language, translations in config.block.translations.items():
            phrases = self._phrases.setdefault(language.lower().replace("_", "-"), [])
            # The longest goes first, because a shorter phrase's blank could swallow it.
            for original in sorted(translations, key=len, reverse=True):
                phrases.append(Phrase(original, translations[original]))
                if extra := set(_BLANK.findall(translations[original])) - set(phrases[-1].blanks):
                    raise ConfigError(
                        f"{config.path}: [block.translations.{language}]: the translation of"
                        f" {original!r} has {min(extra)}, which the original lacks."
                    )
        self.translate = lru_cache(maxsize=4096)(self._look_up)

    def _look_up(self, language: str, text: str) -> str:
        tag = language.lower()
        for phrase in self._phrases.get(tag, []) + self._phrases.get(tag.partition("-")[0], []):
            if (translated := phrase.translate(text)) is not None:
                return translated
        return text
