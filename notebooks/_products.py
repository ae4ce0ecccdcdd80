# Databricks notebook source
# MAGIC %md
# MAGIC Shared by the stage notebooks: reads the widgets' files as `master` and `feed`, and defines `chart`.

# COMMAND ----------

import tempfile
from contextlib import ExitStack
from pathlib import Path

from pyspark.sql import functions as F

from catint_spark import read_feeds, scratch
from catint_spark.demo.catalog import write_demo

KEY = ["provider", "product_id"]

# Serverless compute has no checkpoints, so intermediate results wait in a schema until `finish.close()`.
finish = ExitStack()
if dbutils.widgets.get("scratch"):
    finish.enter_context(scratch(spark, dbutils.widgets.get("scratch")))

demo = write_demo(Path(tempfile.mkdtemp()))
paths = [path.strip() for path in dbutils.widgets.get("feeds").split(",") if path.strip()]
products = read_feeds(spark, paths or demo.feeds, master=dbutils.widgets.get("master") or demo.master)
master, feed = products.where(F.col("provider") == "master"), products.where(F.col("provider") != "master")
titles = products.select(*KEY, "title")


def chart(figure):
    displayHTML(figure.to_html(include_plotlyjs="cdn"))
