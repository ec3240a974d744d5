"""The `evaluate` command."""

import typer

app = typer.Typer()
