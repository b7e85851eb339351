"""The terminal debugger: a Textual app that steps through a trace."""
