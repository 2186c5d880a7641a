"""One file for each use case. The CLI, Dagster, the catalog and MCP only present these."""
