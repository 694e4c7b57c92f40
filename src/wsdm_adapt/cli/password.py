"""`wsdm-adapt password`."""

import sys

import click

from wsdm_adapt.cli.common import config_option
from wsdm_adapt.config import Config
from wsdm_adapt.console.access import check_length, set_password
from wsdm_adapt.store import console_access, open_store


@click.command("password")
@click.option("--remove", is_flag=True, help="Turn the console off again.")
@config_option
def command(remove: bool, config: Config) -> None:
    """Turn the console on by setting its password, of which only a hash is stored.

    The password is asked for, or read as the first line of standard input.
    """
    if remove:
        with open_store(config, create=False) as db:
            console_access.set_password_hash(db, "")
        click.echo("The console is off.")
        return
    if sys.stdin.isatty():
        password = click.prompt("New password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")
    check_length(password)
    with open_store(config) as db:
        was_on = bool(console_access.password_hash(db))
        set_password(db, password)
    news = (
        "The password is changed, and everyone is signed out." if was_on else "The console is on."
    )
    click.echo(f"{news} Open /_adapt/console on your site.")
