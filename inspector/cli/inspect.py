"""The `inspect` command."""

import typer

app = typer.Typer()
