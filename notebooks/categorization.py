# Databricks notebook source
# MAGIC %md
# MAGIC # Categorization
# MAGIC Learn the master's categories, and put the feeds' products into them.

# COMMAND ----------

dbutils.widgets.text("master", "", "Master (path or table; empty for the demo)")
dbutils.widgets.text("feeds", "", "Feeds (comma-separated)")
dbutils.widgets.text("scratch", "", "Scratch schema (needed on serverless)")
dbutils.widgets.dropdown("method", "auto", ["auto", "nb", "em", "rpcpml"], "Method")
dbutils.widgets.text("precision", "0.95", "Precision of accepted products")

# COMMAND ----------

# MAGIC %run ./_products

# COMMAND ----------

import plotly.express as px

from catint_spark import Categorizer
from catint_spark.settings import CategorizeSettings

settings = CategorizeSettings(method=dbutils.widgets.get("method"), precision=float(dbutils.widgets.get("precision")))
categorizer = Categorizer(settings).fit(master, feed)
categories = categorizer.transform(feed)
print(categorizer.evaluate())
display(titles.join(categories, KEY, "inner").orderBy("confidence"))

# COMMAND ----------

bins = categories.groupBy(F.round("confidence", 1).alias("confidence"), "decision").count()
chart(px.bar(bins.toPandas(), x="confidence", y="count", color="decision", title="Products by confidence"))
finish.close()
