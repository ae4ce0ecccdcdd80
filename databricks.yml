# Deploys catint's wheel as a nightly job:
#   databricks bundle deploy --var warehouse=main.catint,config=/Volumes/main/catint/input/catint.toml
bundle:
  name: catint

variables:
  warehouse:
    description: An existing CATALOG.SCHEMA for catint's tables
    default: main.catint
  config:
    description: The config that names the master and the feeds
    default: /Volumes/main/catint/input/catint.toml

artifacts:
  catint:
    type: whl
    build: python3 -m pip wheel --no-deps --wheel-dir dist .
    path: .

resources:
  jobs:
    nightly:
      name: catint nightly
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: 0 0 2 * * ?
        timezone_id: UTC
      tasks:
        - task_key: run
          environment_key: catint
          # Exit code 3 (a held feed) fails the task, and trying again would not help.
          disable_auto_optimization: true
          python_wheel_task:
            package_name: catint_spark
            entry_point: catint
            parameters: [run, --warehouse, "${var.warehouse}", --config, "${var.config}"]
      environments:
        - environment_key: catint
          spec:
            environment_version: "3"
            dependencies: [./dist/*.whl]

targets:
  default:
    default: true
