"""`wsdm-adapt explain`."""

from pathlib import Path

import click

from wsdm_adapt.asl import Program
from wsdm_adapt.asl.plan import Explanation, explain
from wsdm_adapt.cli.common import config_option, json_option, print_json
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy import read_source


@click.command()
@click.argument("policy", required=False)
@config_option
@json_option
def command(policy: str | None, config: Config, as_json: bool) -> None:
    """Show how a policy will run, and which of its loops are slow.

    POLICY is a bundled policy's name or a file. Without it, the policies in use are explained.
    """
    explanations = []
    for name in [policy] if policy else config.policy.use:
        # A path on the command line starts from here, and one in the configuration from its folder.
        is_local = policy and Path(name).is_file()
        file, text = read_source(config, str(Path(name).absolute()) if is_local else name)
        explanations += explain(Program(text, name if is_local else file, config.policy.params))
    slow = sum(explanation.is_slow for explanation in explanations)
    if as_json:
        print_json(
            {"pieces": [_as_json(explanation) for explanation in explanations], "slow": slow}
        )
        return
    for explanation in explanations:
        _print(explanation)
    click.echo({0: "No slow loops.", 1: "1 slow loop."}.get(slow, f"{slow} slow loops."))


def _as_json(explanation: Explanation) -> dict[str, object]:
    fields = explanation._asdict()
    return {**fields.pop("at")._asdict(), **fields}


def _print(explanation: Explanation) -> None:
    how = f"SLOW, {explanation.how}" if explanation.is_slow else explanation.how
    cost = f", {explanation.cost} operations" if explanation.cost > 1 else ""
    click.echo(f"{explanation.at.file}:{explanation.at.line}: {explanation.piece}: {how}{cost}")
    if explanation.reason:
        click.echo(f"    because {explanation.reason}")
    for number, step in enumerate(explanation.steps, 1):
        click.echo(f"    {number}. {step}")
