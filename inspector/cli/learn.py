"""The `learn` command."""

import typer

app = typer.Typer()
