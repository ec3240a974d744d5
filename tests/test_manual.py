"""The manual's commands, settings and links, against the program and each other. No command is carried out."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from inspector.cli.commands import app
from inspector.feed.commands import COMMAND
from inspector.settings.loading import check_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OPTION = re.compile(r"(?<!\S)--?[a-z][\w-]*")


def blocks(language):
    for page in PAGES:
        yield from ((page.name, text) for kind, text in FENCE.findall(page.read_text("utf-8")) if kind == language)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def command_lines():
    for page, text in blocks("sh"):
        for line in text.replace("\\\n", "").splitlines():
            if call := re.search(r"(?:^(?:\w+=\S+ )*|/bin/|exec inspector )inspector (.*?)( &| > .*)?$", line):
                yield page, call[1]


def commands_of(command):
    yield command
    for each in getattr(command, "commands", {}).values():
        yield from commands_of(each)


def options_of(command):
    return {name for each in commands_of(command) for p in each.params for name in (*p.opts, *p.secondary_opts)}


@pytest.fixture(scope="module")
def parser():
    """The real command line, whose commands do nothing."""
    top = typer.main.get_command(app)
    for command in commands_of(top):
        command.callback = lambda **_: None
    return top


@pytest.mark.parametrize(("page", "line"), list(command_lines()))
def test_a_command_line_is_accepted(parser, page, line):
    assert parser.main(shlex.split(line, comments=True), standalone_mode=False) is None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_options_named_in_the_text_exist(parser, page):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        words = span.removeprefix("inspector ").split()
        if span.startswith("inspector ") or words[0] in parser.commands:
            command = parser
            while words and hasattr(command, "commands") and not words[0].startswith("-"):
                command = command.commands[words.pop(0)]
        elif span.startswith("--"):
            command = parser
        else:
            continue
        assert set(OPTION.findall(span)) <= options_of(command) | {"--help"}, span


@pytest.mark.parametrize(("page", "text"), list(blocks("toml")), ids=lambda value: value.split("\n")[0])
def test_a_settings_example_loads(page, text, tmp_path):
    table = tomllib.loads(text)
    if "cameras" not in table:  # it shows one part of a file
        table["cameras"] = {"cam0": {"source": "sim://"}}
    for name in re.findall(r'"([\w.-]+\.(?:model|classifier|public))"', text):
        (tmp_path / name).touch()
    assert check_table(table, tmp_path / "line.toml", {}).cameras


@pytest.mark.parametrize(("page", "text"), [block for block in blocks("json") if block[1].startswith('{"action"')])
def test_a_command_in_json_is_accepted(page, text):
    assert COMMAND.validate_json(text).action in text


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
