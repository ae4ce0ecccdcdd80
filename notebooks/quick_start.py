# Databricks notebook source
# MAGIC %md
# MAGIC # Quick start
# MAGIC The whole job on a small made-up catalog. First install catint's wheel, without the `spark` extra.

# COMMAND ----------

dbutils.widgets.text("warehouse", "main.catint_demo", "Warehouse (an existing CATALOG.SCHEMA, or a folder)")

# COMMAND ----------

import tempfile
from pathlib import Path

from catint_spark import Pipeline
from catint_spark.demo.catalog import write_demo
from catint_spark.report.page import report

demo = write_demo(Path(tempfile.mkdtemp()))
pipeline = Pipeline(dbutils.widgets.get("warehouse"), overrides=demo.overrides, spark=spark, progress=print)
print(pipeline.run(demo.master, demo.feeds))

# COMMAND ----------

# MAGIC %md
# MAGIC One record for each product, with the best value from each provider:

# COMMAND ----------

display(pipeline.table("golden"))

# COMMAND ----------

# MAGIC %md
# MAGIC The report, with its charts:

# COMMAND ----------

displayHTML(report(pipeline)._repr_html_())
