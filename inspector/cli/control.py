"""The `control` command."""

import typer

app = typer.Typer()
