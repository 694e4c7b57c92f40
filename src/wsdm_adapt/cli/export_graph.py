"""`wsdm-adapt export graph`."""

import click

from wsdm_adapt.cli.common import config_option
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.ingest.sitemap import write_graph


@click.command("graph")
@config_option
def command(config: Config) -> None:
    """Write the adapted Navigation Model as a WSDM graph."""
    with Engine.open(config) as engine:
        click.echo(write_graph(engine.snapshot.model), nl=False)
