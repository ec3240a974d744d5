"""The `bridge` command."""

import typer

app = typer.Typer()
