"""One file for each kind of server: who it is, how to ask it, and how to read its reply."""
