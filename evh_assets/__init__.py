"""An eval harness that knows which deployment produced each result."""
