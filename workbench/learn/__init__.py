"""Lessons: reading them, checking their exercises, and keeping them and progress up to date."""
