"""The entry point, which imports only the subcommand that is asked for."""

import importlib
import logging
import sys
from pathlib import Path
from typing import Any

import click

from wsdm_adapt.errors import AdaptError


class LazyGroup(click.Group):
    """A group whose commands are the `command` of a module in this package."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *self._modules])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return super().get_command(ctx, cmd_name)
        module = importlib.import_module(f"wsdm_adapt.cli.{self._modules[cmd_name]}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AdaptError as error:
            raise click.ClickException(str(error)) from None


_COMMANDS = """
    changes check crawl demo evaluate experiment explain index init password recommend report serve
    store switch train
"""


@click.group(
    cls=LazyGroup,
    modules={name: name for name in _COMMANDS.split()},
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="wsdm-adapt")
def main() -> None:
    """Adaptive navigation for an existing WSGI or ASGI site."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    # As under a server, the owner's modules are importable from the working directory.
    sys.path.append(str(Path.cwd()))


main.add_command(
    LazyGroup(
        "import",
        help="Read sessions, pages or access logs into the store.",
        modules={name: f"import_{name}" for name in ["goals", "log", "pages", "sessions"]},
    )
)
main.add_command(
    LazyGroup(
        "export",
        help="Write the sessions or the Navigation Model to standard output.",
        modules={name: f"export_{name}" for name in ["graph", "sessions"]},
    )
)
