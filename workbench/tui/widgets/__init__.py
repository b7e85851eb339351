"""The parts of a screen, one per file."""
