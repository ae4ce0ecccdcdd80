# Databricks notebook source
# MAGIC %md
# MAGIC # The nightly job
# MAGIC Schedule this notebook, or deploy `databricks.yml`. The config names every feed, as in `conf/catint.toml`.

# COMMAND ----------

dbutils.widgets.text("warehouse", "main.catint", "Warehouse (CATALOG.SCHEMA)")
dbutils.widgets.text("config", "/Volumes/main/catint/input/catint.toml", "Config")
dbutils.widgets.dropdown("refit", "no", ["no", "yes"], "Learn all models again")

# COMMAND ----------

from catint_spark import Pipeline
from catint_spark.settings.config import build_settings, read_config

settings = build_settings(read_config(dbutils.widgets.get("config")))
pipeline = Pipeline(dbutils.widgets.get("warehouse"), settings, spark=spark, progress=print)
summary = pipeline.run(refit=dbutils.widgets.get("refit") == "yes")
print(summary)

# COMMAND ----------

import plotly.express as px

runs = [
    {"run": run.run_id, "change": change, "products": count}
    for run in pipeline.history()
    for change, count in (run.changes or {"nothing": 0}).items()
]
displayHTML(px.bar(runs, x="run", y="products", color="change", title="Changes by run").to_html(include_plotlyjs="cdn"))

# COMMAND ----------

# The catalog is up to date either way. Failing here makes the job's alert name the feeds that need a look.
if summary.held:
    raise RuntimeError("\n".join(map(str, summary.held)))
