"""Work on MLIR text before it is parsed: old spellings, dump logs and limits."""
