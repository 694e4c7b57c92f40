"""The entry point, which imports only the command that is asked for."""

import atexit
import gc
import importlib
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from wsdm_adapt.errors import AdaptError

# What `--help` lists. The commands' own help would have to be imported, which takes a second.
_TOPICS = {
    "Setting up": {
        "demo": "Serve a demonstration site.",
        "init": "Write adapt.toml for a site, and read its pages.",
        "check": "Validate everything, and say why a page has no block.",
        "password": "Turn the console on.",
        "build": "Write blocks into the files of a static site.",
        "serve": "Serve a static site with its blocks.",
    },
    "Data": {
        "import": "Read access logs, sessions, pages or goals.",
        "export": "Write out sessions, feedback or the Navigation Model.",
        "index": "Read every page's title, words and links.",
        "sitemap": "Update the sitemap that init wrote.",
        "crawl": "Index other sites.",
        "train": "Fit the learned models now.",
    },
    "Policies": {
        "recommend": "Show what a visitor with this trail would be offered.",
        "evaluate": "Compare policies on your own sessions.",
        "explain": "Show how a policy will run, and its slow loops.",
        "changes": "List and undo what policies have changed.",
        "experiment": "Run the demo's study with simulated visitors.",
    },
    "A running site": {
        "report": "Show what live traffic and experiments say.",
        "switch": "Turn adapting off or on.",
        "store": "Back up, restore or move the store, or erase a session.",
    },
}


class LazyGroup(click.Group):
    """A group whose commands are the `command` of a module in this package."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in self._modules:
            return super().get_command(ctx, cmd_name)
        name = f"wsdm_adapt.cli.{self._modules[cmd_name]}"
        if name not in sys.modules:
            importlib.import_module(name)
            # A rebuild collects garbage between its steps, and need not search modules for it.
            gc.freeze()
        command: click.Command = sys.modules[name].command
        return command


class MainGroup(LazyGroup):
    """The `wsdm-adapt` command, which lists commands by topic and prints errors plainly."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, summaries in _TOPICS.items():
            with formatter.section(topic):
                formatter.write_dl([(f"{name:10}", text) for name, text in summaries.items()])

    def invoke(self, ctx: click.Context) -> Any:
        # Commands make millions of objects and few cycles. Looking for those took up to a tenth
        # of their time.
        gc.set_threshold(50_000)
        # Nor need the interpreter look for them as it exits, which took a tenth of a second.
        atexit.register(gc.freeze)
        # Our matrices are too small to share out, and BLAS's other threads spin while they wait.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(ctx)
        except AdaptError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=MainGroup,
    modules={name: name for summaries in _TOPICS.values() for name in summaries},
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
        help="Read access logs, sessions, pages or goals into the store.",
        modules={name: f"import_{name}" for name in ["goals", "log", "pages", "sessions"]},
    )
)
main.add_command(
    LazyGroup(
        "export",
        help="Write the sessions, feedback or the Navigation Model to standard output.",
        modules={name: f"export_{name}" for name in ["feedback", "graph", "sessions"]},
    )
)
