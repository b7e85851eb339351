"""The handlers of the core dialects, one file for each family."""
