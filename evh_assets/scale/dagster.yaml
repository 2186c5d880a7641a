# The instance of a team: put this in DAGSTER_HOME, at the same path on every machine.
telemetry:
  enabled: false
nux: # the sign-up box
  enabled: false
storage:
  postgres:
    postgres_url:
      env: EVH_POSTGRES_URL # postgresql+psycopg2://USER:PASSWORD@HOST/DATABASE
concurrency:
  runs:
    max_concurrent_runs: -1
retention:
  sensor:
    purge_after_days: 1
