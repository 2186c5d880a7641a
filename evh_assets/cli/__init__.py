"""The `evh` command."""
