"""Whole screens and dialogs, one per file."""
