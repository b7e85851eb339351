"""The graph of a diff: what to show, and how it looks as an image and in a terminal."""
