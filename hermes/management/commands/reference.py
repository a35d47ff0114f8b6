from argparse import SUPPRESS, Action, ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandParser, get_commands, load_command_class

from assessments.management.base import HermesCommand
from hermes.runner.command import runner_parser
from hermes.settings import catalogue

_OWN_APPS = ("hermes", "assessments", "proxy")
# Overridden here, and described by Django's own manual.
_DJANGOS = ("migrate",)
_OPENING = """\
# Commands and settings

`hermes reference` generates this page from the code.

## Settings

All are environment variables, and the embedded size needs none.

| Name | Default | Meaning |
|---|---|---|"""


class Command(HermesCommand):
    help = "Print every setting and command, as Markdown."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write("\n".join(_lines()).replace("\n\n\n", "\n\n").strip())


def _lines() -> Iterator[str]:
    yield _OPENING
    for variable in catalogue.SETTINGS + catalogue.STANDARD:
        yield f"| `{variable.name}` | {variable.default} | {variable.meaning} |"
    yield "\n## Commands"
    for name, parser in sorted(_parsers().items()):
        actions = [each for each in parser._actions if SUPPRESS not in (each.help, each.default)]
        required = [_spelling(each) for each in actions if each.required]
        yield f"\n### hermes {name}\n\n{parser.description}\n"
        if required:
            yield f"    hermes {name} {' '.join(required)}\n"
        yield from (_option(each) for each in actions if each.help or not each.required)


def _parsers() -> dict[str, ArgumentParser]:
    """With their own options only, and none that Django gives every command."""
    parsers = {"runner": runner_parser()}
    for name, app in get_commands().items():
        if app in _OWN_APPS and name not in _DJANGOS:
            command = load_command_class(app, name)
            parsers[name] = parser = CommandParser(description=command.help)
            command.add_arguments(parser)
    return parsers


def _spelling(action: Action) -> str:
    value = "|".join(action.choices or ()) or str(action.metavar or action.dest.upper())
    return " ".join([*action.option_strings[-1:], *([] if action.nargs == 0 else [value])])


def _option(action: Action) -> str:
    text = action.help or ""
    if action.default and "default" not in text:
        text = f"{text} (default: {action.default})" if text else f"default: {action.default}"
    return f"- `{_spelling(action)}`: {text}".removesuffix(": ")
