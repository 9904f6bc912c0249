# Copied into <home>/dagster when a home is first used. Edit that copy to change a home.
telemetry:
  enabled: false

nux:
  enabled: false

python_logs:
  managed_python_loggers: [phflow]
  python_log_level: INFO

# Libraries print whatever they like, which may be data. Only phflow's own log is kept.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Training steps share one pool, and take turns.
concurrency:
  pools:
    granularity: op
    default_limit: 1

run_monitoring:
  enabled: true
  # Without this, a cancelled run keeps its slot in the pool.
  free_slots_after_run_end_seconds: 30
