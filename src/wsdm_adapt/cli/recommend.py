"""`wsdm-adapt recommend`."""

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json, print_table
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.errors import AdaptError, did_you_mean


@click.command()
@click.argument("urls", nargs=-1, required=True, metavar="URL...")
@config_option
@json_option
def command(urls: tuple[str, ...], config: Config, as_json: bool) -> None:
    """Show what a visitor who viewed these URLs would be offered, and why."""
    with Engine.open(config) as engine:
        model = engine.snapshot.model
        for url in urls:
            if model.match_url(url) is None:
                hint = did_you_mean(url, (page.url for page in model.pages))
                raise AdaptError(f"{url} is not in {config.site.sitemap}.{hint}")
        links = engine.recommend(urls)
    if as_json:
        print_json({"links": [link._asdict() for link in links]})
    elif links:
        rows = [(link.url, link.title, f"{link.score:.3g}", link.reason) for link in links]
        print_table(["URL", "Title", "Score", "Reason"], rows)
    else:
        click.echo("The policy offers nothing after this trail, so the page would have no block.")
