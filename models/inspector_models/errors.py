"""Errors of models and their files."""


class ModelError(ValueError):
    """A model cannot be learnt, read or applied. The message names the cause."""
