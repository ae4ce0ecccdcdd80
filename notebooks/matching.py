# Databricks notebook source
# MAGIC %md
# MAGIC # Matching
# MAGIC Find the offers of the same product, with no labels.

# COMMAND ----------

dbutils.widgets.text("master", "", "Master (path or table; empty for the demo)")
dbutils.widgets.text("feeds", "", "Feeds (comma-separated)")
dbutils.widgets.text("scratch", "", "Scratch schema (needed on serverless)")
dbutils.widgets.dropdown("method", "auto", ["auto", "udd", "staged"], "Method")

# COMMAND ----------

# MAGIC %run ./_products

# COMMAND ----------

import plotly.express as px

from catint_spark import Matcher
from catint_spark.settings import MatchSettings

matcher = Matcher(MatchSettings(method=dbutils.widgets.get("method"))).fit(products)
entities = matcher.transform(products)
display(matcher.matches(products).orderBy("score"))

# COMMAND ----------

sizes = entities.groupBy("entity_id").agg(F.count("*").alias("offers")).groupBy("offers").count()
chart(px.bar(sizes.toPandas(), x="offers", y="count", title="Products by their number of offers"))
finish.close()
