"""Lessons, their inputs and their rendered diffs."""
