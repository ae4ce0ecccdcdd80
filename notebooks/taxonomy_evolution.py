# Databricks notebook source
# MAGIC %md
# MAGIC # Taxonomy evolution
# MAGIC Cluster the catalog, and see how its taxonomy should change.

# COMMAND ----------

dbutils.widgets.text("master", "", "Master (path or table; empty for the demo)")
dbutils.widgets.text("feeds", "", "Feeds (comma-separated)")
dbutils.widgets.text("scratch", "", "Scratch schema (needed on serverless)")
dbutils.widgets.dropdown("method", "kmeans", ["kmeans", "fcm", "hac", "equivalence"], "Method")

# COMMAND ----------

# MAGIC %run ./_products

# COMMAND ----------

import plotly.express as px

from catint_spark import Clusterer, Evolver
from catint_spark.settings import ClusterSettings

clusterer = Clusterer(ClusterSettings(method=dbutils.widgets.get("method"))).fit(products)
sizes = clusterer.transform(products).groupBy("cluster_id").count()
largest = sizes.join(clusterer.names, "cluster_id", "inner").orderBy(F.desc("count")).limit(30)
chart(px.bar(largest.select("name", "count").toPandas(), x="count", y="name", title="The largest clusters"))

# COMMAND ----------

display(Evolver().fit(master, feed).proposals.orderBy(F.desc("score")))
finish.close()
