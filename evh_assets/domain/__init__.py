"""Types and pure rules: no files, network or Dagster."""
