# The flows on a work pool. Copy this file beside your voirdire.yaml; docs/service.md has the steps.
name: voirdire

definitions:
  pool: &pool
    name: voirdire
    job_variables:
      # A flow run imports Prefect before voirdire, so its telemetry is turned off here.
      env:
        DO_NOT_TRACK: "1"
        PREFECT_SERVER_ANALYTICS_ENABLED: "false"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
  # Relative to the folder in which `prefect deploy` is run. The worker must see that folder.
  parameters: &parameters
    config: voirdire.yaml

deployments:
  - name: score
    entrypoint: voirdire.flows.score.score
    parameters: *parameters
    work_pool: *pool
  - name: rescore
    entrypoint: voirdire.flows.score.rescore
    parameters: *parameters
    work_pool: *pool
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {cron: "0 3 * * *", timezone: UTC, active: false}
  - name: validate
    entrypoint: voirdire.flows.review.validate
    parameters: *parameters
    work_pool: *pool
  - name: audit
    entrypoint: voirdire.flows.review.audit
    parameters: *parameters
    work_pool: *pool
  - name: probe
    entrypoint: voirdire.flows.review.probe
    parameters: *parameters
    work_pool: *pool
  - name: tune
    entrypoint: voirdire.flows.tune.tune
    parameters: *parameters
    work_pool: *pool
  - name: release
    entrypoint: voirdire.flows.review.release
    parameters: *parameters
    work_pool: *pool
