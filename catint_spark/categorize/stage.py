"""The categorize stage of the pipeline."""

from catint_spark.categorize.estimator import Categorizer
from catint_spark.compute.models import model_table
from catint_spark.products import label
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, StageResult
from catint_spark.text.features import Channel


def channels(settings: Settings) -> set[Channel]:
    return Categorizer(settings.categorize, settings.text).learner.channels()


def fit(catalog: Catalog) -> StageResult:
    categorizer = Categorizer(catalog.settings.categorize, catalog.settings.text).fit(catalog.products)
    tables = {
        "categories": categorizer.transform(catalog.products.where(label().isNull())),
        "categorize_model": model_table(catalog.spark, categorizer.model.state()),
    }
    return StageResult(tables, summary=f"{catalog.size - catalog.labelled:,} products categorized")
