"""The `cameras` command."""

import typer

app = typer.Typer()
