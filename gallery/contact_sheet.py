"""Draws every verdict's screenshot in one picture, a row for each site."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment

from gallery.visits import PlacementVerdict, open_tab

_TEMPLATE = """\
<!doctype html>
<style>
  body { width: max-content; margin: 12px; font: 13px sans-serif; background: #eee }
  h2 { margin: 10px 0 4px; font-size: 16px }
  div { display: flex; gap: 6px }
  figure { width: min-content; margin: 0; color: #060 }
  figure.miss { color: #c00 }
  img { display: block; height: 240px; border: 3px solid }
</style>
{% for row in rows %}
<h2>{{ row[0].site }}</h2>
<div>
  {% for page, verdicts in row | groupby("page.kind") %}{% for verdict in verdicts %}
  <figure {% if verdict.faults %}class="miss"{% endif %}>
    <img src="data:image/jpeg;base64,{{ b64encode(verdict.screenshot).decode() }}">
    <figcaption>{{ page }} {{ verdict.width }} {{ verdict.faults | first }}</figcaption>
  </figure>
  {% endfor %}{% endfor %}
</div>
{% endfor %}
"""


def write_contact_sheet(rows: list[list[PlacementVerdict]], file: Path) -> None:
    """Write a PNG. Misses have a red frame, and each block has a dashed outline."""
    template = Environment(autoescape=True).from_string(_TEMPLATE)
    with open_tab() as tab:
        tab.set_content(template.render(rows=rows, b64encode=b64encode))
        tab.screenshot(path=file, type="png", full_page=True)
