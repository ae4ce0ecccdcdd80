# Databricks notebook source
# MAGIC %md
# MAGIC # Attributes
# MAGIC Learn what no feed states from a few labelled master products, then compare providers and recommend.

# COMMAND ----------

dbutils.widgets.text("master", "", "Master (path or table; empty for the demo)")
dbutils.widgets.text("feeds", "", "Feeds (comma-separated)")
dbutils.widgets.text("scratch", "", "Scratch schema (needed on serverless)")
dbutils.widgets.text("columns", "audience,style", "Master columns to learn")

# COMMAND ----------

# MAGIC %run ./_products

# COMMAND ----------

import plotly.express as px

from catint_spark import AttributeLearner, Recommender, compare
from catint_spark.settings import AttributeSettings

columns = tuple(name.strip() for name in dbutils.widgets.get("columns").split(","))
learner = AttributeLearner(AttributeSettings(columns=columns)).fit(master, feed)
attributes = learner.transform(products)
display(learner.telling_words)

# COMMAND ----------

mix = compare(products, attributes, only=columns).toPandas()
chart(px.bar(mix, x="share", y="name", color="value", facet_col="attribute", title="Each provider's mix"))

# COMMAND ----------

viewed = attributes.where(F.col("attribute") == columns[0]).select(*KEY).first()
display(Recommender(products, attributes).for_viewed([tuple(viewed)]))
finish.close()
