"""The `listen` command."""

import typer

app = typer.Typer()
