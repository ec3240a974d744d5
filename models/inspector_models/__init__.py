"""Numerics: array functions, estimators and their files."""
