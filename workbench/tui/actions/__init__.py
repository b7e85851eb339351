"""What the keys of the main screen do, one topic per file."""
