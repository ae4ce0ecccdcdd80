"""Categorize DataFrames of products, with no warehouse."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.learn.learner import Learner, predict
from catint_spark.products import as_products, label
from catint_spark.schema import KEY, MASTER
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.settings.run import TextSettings


class Categorizer:
    """Learns the categories of a master catalog, and puts other products into them."""

    def __init__(self, settings: CategorizeSettings | None = None, text: TextSettings | None = None) -> None:
        self.settings = settings or CategorizeSettings()
        self.learner = Learner(self.settings.method, (text or TextSettings()).language)

    def fit(self, master: DataFrame, unlabelled: DataFrame | None = None) -> "Categorizer":
        products = as_products(master, MASTER)
        if unlabelled is not None:
            products = products.unionByName(as_products(unlabelled), allowMissingColumns=True)
        self.model = self.learner.fit(products, {"category": label()})
        return self

    def transform(self, products: DataFrame) -> DataFrame:
        sure = F.col("confidence") >= self.settings.precision
        return predict(as_products(products), self.model).select(
            *KEY,
            F.col("value").alias("category"),
            "confidence",
            F.when(sure, "accepted").otherwise("review").alias("decision"),
            F.when(sure, F.col("value")).alias("safe_category"),
            F.col("alternatives").cast("array<struct<category:string,confidence:double>>"),
            F.array().cast("array<string>").alias("evidence"),
        )
