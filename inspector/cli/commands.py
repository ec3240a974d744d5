"""Gathers the sub-commands."""

from importlib import import_module

import typer

# In the order in which `--help` lists their commands.
_MODULES = "demo train inspect run listen control evaluate bench cameras calibrate learn report console bridge backup"

app = typer.Typer(
    help="Learn good material, inspect images, video and cameras, and publish the defects.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in _MODULES.split():
    app.add_typer(import_module(f"inspector.cli.{module}").app)
