# The two deployments. `volmill serve` reads this file, and so does a team's own Prefect:
#
#   cd PROJECT && prefect --no-prompt deploy --all --prefect-file PATH/TO/prefect.yaml
#
# The project is the folder that the command is run in. See docs/operations.md.
name: volmill

build:
  - volmill.deployments.read_project:
      id: project
      # Unless volmill.toml sets `schedule`; its `timezone` is America/New_York by default.
      # Every day, for seven-day markets, and there after both the close and midnight UTC.
      default_cron: "30 20 * * *"

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ project.folder }}"

definitions:
  pool: &pool
    name: volmill
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_SERVER_ANALYTICS_ENABLED: "false"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

deployments:
  - name: nightly
    description: Take in new prices, fit every session that was missed, and publish.
    entrypoint: volmill.entrypoints.nightly
    work_pool: *pool
    schedules:
      - slug: after-the-close
        cron: "{{ project.cron }}"
        timezone: "{{ project.timezone }}"

  - name: backfill
    description: Refit at every date in a range. Choose Run, then Custom run, for the form.
    entrypoint: volmill.entrypoints.backfill
    work_pool: *pool
