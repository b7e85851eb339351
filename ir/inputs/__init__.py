"""Seeded inputs that suit a program."""
