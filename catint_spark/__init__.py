"""Catalog integration on Spark and Delta Lake."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from catint_spark.categorize.estimator import Categorizer as Categorizer
    from catint_spark.cluster.estimator import Clusterer as Clusterer
    from catint_spark.engine import spark_session as spark_session
    from catint_spark.errors import UserError as UserError
    from catint_spark.pipeline import Pipeline as Pipeline
    from catint_spark.settings import Settings as Settings

# Each name is imported on first use, so that `catint --help` and every Python worker start quickly.
_HOMES = {
    "Categorizer": "categorize.estimator",
    "Clusterer": "cluster.estimator",
    "Pipeline": "pipeline",
    "Settings": "settings",
    "UserError": "errors",
    "spark_session": "engine",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
