"""One module per `irwb` command, each imported only when it is run."""
