"""The Dagster face: assets, checks, sensors, jobs and the schedule."""
