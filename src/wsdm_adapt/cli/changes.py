"""`changes`: the journal of what policies have done to the site, and undoing it."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import click

from wsdm_adapt.cli.common import config_option, json_option, print_json, print_table
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.policy import advice_for, describe, undone_element
from wsdm_adapt.engine.policy.workbench import Workbench
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.store import open_store, policy_journal
from wsdm_adapt.store.policy_journal import JournalEntry
from wsdm_adapt.store.views import MICROSECONDS

_numbers_argument = click.argument("numbers", nargs=-1, type=int)
_policy_option = click.option("--policy", metavar="NAME", help="All changes by this policy.")


@click.group("changes")
def command() -> None:
    """List and undo the permanent changes that policies made."""


@command.command("list")
@config_option
@json_option
def list_changes(config: Config, as_json: bool) -> None:
    """Show every change, and what the site's own pages would have to do to follow."""
    with open_store(config, create=False) as db, db.reading():
        entries, vetoed = policy_journal.entries(db), policy_journal.vetoed(db)
    # Only the model is wanted, and the journal must stay readable while the policy is broken.
    with Engine.open(config.with_policy(["blend"], {})) as engine:
        base = engine.snapshot.archive.model
    advice = advice_for(base, [e.change for e in entries if e.change not in vetoed])
    if as_json:
        rows = [_as_json(entry, entry.change in vetoed) for entry in entries]
        print_json({"changes": rows, "advice": advice})
        return
    if not entries:
        click.echo("No policy has changed the site.")
        return
    table = []
    for entry in entries:
        is_undone = entry.change in vetoed or undone_element(entry.change, vetoed)
        note = " (undone)" if is_undone else ""
        table.append([entry.number, _time_of(entry), entry.cause, describe(entry.change) + note])
    print_table(["No.", "Time", "By", "Change"], table)
    if advice:
        click.echo("\nAdvice, for a site whose pages are not rendered from the model:")
        click.echo("\n".join(f"  {line}" for line in advice))


@command.command("undo")
@_numbers_argument
@_policy_option
@config_option
def undo(config: Config, numbers: Sequence[int], policy: str | None) -> None:
    """Take changes back. No policy can make them again."""
    _set_vetoed(config, numbers, policy, vetoed=True)


@command.command("redo")
@_numbers_argument
@_policy_option
@config_option
def redo(config: Config, numbers: Sequence[int], policy: str | None) -> None:
    """Put undone changes back in force."""
    _set_vetoed(config, numbers, policy, vetoed=False)


@command.command("run")
@click.argument("rules")
@config_option
def run(config: Config, rules: str) -> None:
    """Run ASL rules once on the live site, and print their alerts and changes."""
    with Engine.open(config) as engine, open_store(config) as db:
        bench = Workbench(config, db, engine.snapshot, time.time)
        effects = bench.run_snippet(rules, math.inf, keep=True)
    for line in [*effects.alerts, *(describe(edit.change) for edit in effects.edits)]:
        click.echo(line)


def _as_json(entry: JournalEntry, is_undone: bool) -> dict[str, object]:
    return {
        "number": entry.number,
        "time": _time_of(entry),
        "policy": entry.cause,
        "operation": entry.change.operation,
        "arguments": entry.change.arguments,
        "undone": is_undone,
    }


def _time_of(entry: JournalEntry) -> str:
    return f"{datetime.fromtimestamp(entry.time / MICROSECONDS, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _set_vetoed(config: Config, numbers: Sequence[int], policy: str | None, vetoed: bool) -> None:
    """Undo or redo the changes with these numbers, and all that this policy made."""
    if not (numbers or policy):
        raise click.UsageError("Give the numbers from `changes list`, or --policy.")
    with open_store(config, create=False) as db:
        entries = {entry.number: entry for entry in policy_journal.entries(db)}
        if unknown := [number for number in numbers if number not in entries]:
            raise AdaptError(f"There is no change {unknown[0]}. See `wsdm-adapt changes list`.")
        chosen = [entries[number] for number in numbers] + _made_by(policy, [*entries.values()])
        changes = dict.fromkeys(entry.change for entry in chosen)
        policy_journal.set_vetoed(db, changes, vetoed=vetoed)
    for change in changes:
        click.echo(f"{'Undone' if vetoed else 'In force'}: {describe(change)}")


def _made_by(policy: str | None, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    if policy is None:
        return []
    files = (policy, f"{policy}.asl")
    if made := [entry for entry in entries if entry.cause.rpartition(":")[0] in files]:
        return made
    raise AdaptError(f"{policy!r} has made no change. See `wsdm-adapt changes list`.")
