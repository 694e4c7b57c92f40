"""The sample text that every site of the gallery shows: a maker of weather stations, invented."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

NAME = "Fernwatch"
TAGLINE = "Weather instruments for gardens, allotments and schools."
WELCOME = (
    "A forecast describes a county. A station of your own describes the bed where your seedlings "
    "are. Ours goes up in an afternoon, runs for a year on one battery and keeps every reading."
)
SECTIONS = {"guide": "Guide", "reference": "Reference", "journal": "Journal"}
# Every site is built for this address. The judge's browser maps it to the port in use.
ORIGIN = "http://localhost:8000"

_COLOURS = ["#5b8e7d", "#bc4b51", "#3d5a80", "#f4a259", "#8cb369", "#6d597a"]


@dataclass(frozen=True)
class Article:
    """A page of prose. `path` has no slash at either end, and `markdown` has no title."""

    path: str
    title: str
    markdown: str

    @property
    def section(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def slug(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def summary(self) -> str:
        return self.markdown.partition(". ")[0].replace("`", "").rstrip(".") + "."

    @property
    def html(self) -> str:
        """The text as HTML, with links that suit a site whose pages are folders."""
        linked = re.sub(r"\]\((\S+)\.md\)", r"](../\1/)", self.markdown)
        return MarkdownIt().enable("table").render(linked)


@dataclass(frozen=True)
class Product:
    """An item of the shops' catalogue."""

    title: str
    category: str
    price: str
    description: str

    @property
    def slug(self) -> str:
        return self.title.lower().replace(" ", "-")


def colour(number: int) -> str:
    """Return the colour of a placeholder picture."""
    return _COLOURS[number % len(_COLOURS)]


def in_section(section: str) -> list[Article]:
    """Return a section's articles. The short pages are in the section with no name."""
    return [article for article in ARTICLES if article.section == section]


def _read_articles() -> list[Article]:
    text = Path(__file__).with_name("articles.md").read_text()
    found = re.findall(r"^# (\S+): (.+?)\n(.+?)(?=^# |\Z)", text, re.MULTILINE | re.DOTALL)
    return [Article(path, title, markdown.strip()) for path, title, markdown in found]


ARTICLES = _read_articles()
PRODUCTS = [
    Product(*line.split(" | "))
    for line in """\
Rain gauge | Sensors | 39.00 | A tipping bucket that counts each fifth of a millimetre of rain.
Cup anemometer | Sensors | 54.00 | Three cups on ceramic bearings, which turn in the lightest wind.
Wind vane | Sensors | 32.00 | A balanced fin that reports the wind's direction to five degrees.
Soil probe | Sensors | 27.50 | Measures moisture and warmth at the depth of a lettuce's roots.
Frost thermometer | Sensors | 24.00 | Lies on the grass and warns you before the blossom freezes.
Solar panel | Power | 45.00 | Keeps the battery full from March to November, even under cloud.
Lithium battery | Power | 12.00 | A spare pack that holds its charge at thirty degrees below zero.
Steel mast | Mounting | 68.00 | Three galvanised sections with guy wires, pegs and a ground spike.
Chimney bracket | Mounting | 21.00 | Straps a short pole to brickwork, with no holes to drill.\
""".splitlines()
]
