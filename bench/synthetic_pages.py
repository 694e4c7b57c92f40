"""Simulated text and links for the pages of `bench.synthetic`'s sites."""

import json
from pathlib import Path

import numpy as np

from bench.synthetic import PAGES_PER_SECTION, site_urls

_VOCABULARY = 50_000
_WORDS_A_PAGE = 300
_LINKS_A_PAGE = 20


def write_pages(folder: Path, pages: int, seed: int) -> Path:
    """Writes the file for `import pages`. Half of a page's words and links are of its section."""
    random, urls = np.random.default_rng(seed), site_urls(pages)
    letters = random.choice(list("bdfgklmnprtvz"), (_VOCABULARY, 7))
    words = np.array(["".join(word) for word in letters])
    path = folder / "pages.jsonl"
    with path.open("w") as file:
        for number, url in enumerate(urls):
            chosen = random.zipf(1.3, _WORDS_A_PAGE) % _VOCABULARY
            chosen[::2] += number // PAGES_PER_SECTION * 100
            targets = random.integers(pages, size=_LINKS_A_PAGE)
            targets[::2] = (number + targets[::2] % PAGES_PER_SECTION) % pages
            text = words[chosen % _VOCABULARY].tolist()
            links = [{"url": urls[target], "text": words[target]} for target in targets]
            page = {"url": url, "title": " ".join(text[:3]), "text": " ".join(text), "links": links}
            print(json.dumps(page), file=file)
    return path
