"""`wsdm-adapt explain`."""

from pathlib import Path

import click

from wsdm_adapt.asl import Program
from wsdm_adapt.asl.plan import Finding, explain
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
    findings = []
    for name in [policy] if policy else config.policy.use:
        # A path on the command line starts from here, and one in the configuration from its folder.
        is_local = policy and Path(name).is_file()
        file, text = read_source(config, str(Path(name).absolute()) if is_local else name)
        findings += explain(Program(text, name if is_local else file, config.policy.params))
    slow = sum(finding.is_slow for finding in findings)
    if as_json:
        print_json({"pieces": [_as_json(finding) for finding in findings], "slow": slow})
        return
    for finding in findings:
        _print(finding)
    click.echo({0: "No slow loops.", 1: "1 slow loop."}.get(slow, f"{slow} slow loops."))


def _as_json(finding: Finding) -> dict[str, object]:
    fields = finding._asdict()
    return {**fields.pop("at")._asdict(), **fields}


def _print(finding: Finding) -> None:
    how = f"SLOW, {finding.how}" if finding.is_slow else finding.how
    cost = f", {finding.cost} operations" if finding.cost > 1 else ""
    click.echo(f"{finding.at.file}:{finding.at.line}: {finding.piece}: {how}{cost}")
    if finding.reason:
        click.echo(f"    because {finding.reason}")
    for number, step in enumerate(finding.steps, 1):
        click.echo(f"    {number}. {step}")
