"""The references are complete, and the manual's links lead somewhere."""

import re
import tomllib
from pathlib import Path

import click
import pytest

from wsdm_adapt.cli.main import main
from wsdm_adapt.config.sections import Config

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMON_OPTIONS = {"--config", "--json"}


def commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join([*path, name]), command


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_is_listed_with_exactly_its_options():
    rows = [line.split("|") for line in (ROOT / "docs/commands.md").read_text().splitlines()]
    listed = {
        name: set(re.findall(r"`(--[\w-]+)`", row[2]))
        for row in rows
        if len(row) > 3
        for name in re.findall(r"`([\w ]+)`", row[1])
    }
    real = {
        name: {max(each.opts, key=len) for each in command.params if isinstance(each, click.Option)}
        for name, command in commands()
    }
    assert listed == {name: options - COMMON_OPTIONS for name, options in real.items()}


@pytest.mark.parametrize("section", Config.model_fields)
def test_every_key_of_the_configuration_is_described(section):
    parts = (ROOT / "docs/configuration.md").read_text().split("\n## ")
    (part,) = (part for part in parts[1:] if f"[{section}]" in part.partition("\n")[0])
    keys = getattr(Config.model_fields[section].annotation, "model_fields", {})
    assert [key for key in keys if f"`{key}`" not in part] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```toml" in page.read_text()], ids=lambda page: page.name
)
def test_examples_of_the_configuration_are_valid(page, tmp_path):
    for example in re.findall("```toml\n(.*?)```", page.read_text(), re.DOTALL):
        tables = tomllib.loads(example)
        tables.setdefault("site", {}).setdefault("sitemap", "sitemap.xml")
        Config.model_validate(tables, context={"path": tmp_path / "adapt.toml"})


def test_the_site_menu_lists_every_page_of_the_manual():
    listed = re.findall(r"[\w-]+\.md$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_the_readme_lists_every_page_of_the_manual():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
