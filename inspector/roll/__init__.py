"""Rolls: what the journalled events add up to, their four-point grade, and their reports."""
