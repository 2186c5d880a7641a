"""The data folder: reading, atomic writes and locks."""
