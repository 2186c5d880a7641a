# Dagster reads this from the working directory when DAGSTER_HOME is not set.
# All that it stores is a cache of data/: delete .dagster/, and no result is lost.
telemetry:
  enabled: false
nux: # the sign-up box
  enabled: false
storage:
  sqlite:
    base_dir: .dagster/storage
local_artifact_storage:
  module: dagster._core.storage.root
  class: LocalArtifactStorage
  config:
    base_dir: .dagster/artifacts
compute_logs:
  module: dagster._core.storage.local_compute_log_manager
  class: LocalComputeLogManager
  config:
    base_dir: .dagster/logs
# Steps wait for a slot on their machine, which a killed holder frees. A run's slot here would leak.
concurrency:
  runs:
    max_concurrent_runs: -1
retention:
  sensor:
    purge_after_days: 1
