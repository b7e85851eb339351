"""The terminal debugger: a Textual app that steps through a trace."""

import os

# Textual reads this as it is imported. At its usual 60, a key would wait up to 33 ms to be drawn.
os.environ.setdefault("TEXTUAL_FPS", "240")
