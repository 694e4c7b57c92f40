"""`wsdm-adapt switch`."""

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json
from wsdm_adapt.config import Config
from wsdm_adapt.store import open_store, settings


@click.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@config_option
@json_option
def command(state: str | None, config: Config, as_json: bool) -> None:
    """Turn adapting off or on for every worker, or show which it is."""
    with open_store(config, create=state is not None) as db:
        if state:
            settings.set_switched_off(db, state == "off")
        is_off = settings.is_switched_off(db)
    if as_json:
        print_json({"switch": "off" if is_off else "on"})
    elif is_off:
        click.echo("Off: within two seconds, every page is sent as the site made it.")
    else:
        click.echo("On, in shadow mode." if config.block.shadow else "On.")
