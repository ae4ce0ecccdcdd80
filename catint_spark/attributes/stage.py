"""The attributes stage."""

import pyarrow as pa
from pyspark.sql import DataFrame

from catint_spark.attributes.answers import attribute_table
from catint_spark.attributes.columns import Attribute, read_columns
from catint_spark.attributes.corrections import training_products, with_given
from catint_spark.attributes.estimator import AttributeLearner
from catint_spark.attributes.mix import brand_key, count_mix, largest_brands, mix_history, moved_mix, with_brands
from catint_spark.attributes.stated import STATED
from catint_spark.base.stage import Catalog, Changes, StageResult
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.models import model_table, read_model
from catint_spark.compute.patch import Patch
from catint_spark.compute.platform import materialize
from catint_spark.errors import UserError
from catint_spark.feeds.headers import field_name
from catint_spark.learn.semantic.encoding import Encoding
from catint_spark.settings import Settings
from catint_spark.text.features import Channel

VERSION = 3
SHOWN_BRANCHES = 3
_STATED = "colour, size, quantity, pack and capacity read from the text"


def _learner(settings: Settings) -> AttributeLearner:
    return AttributeLearner(settings.attributes, settings.text)


def _learner_of(catalog: Catalog) -> AttributeLearner:
    """Return a learner that takes the encoder and its vectors from the warehouse."""

    def tables(name: str) -> DataFrame | None:
        if (table := catalog.stored(name)) is None and name == "attributes_vectors":
            return catalog.current("categorize_vectors")  # both stages encode much the same products
        return table

    learner = _learner(catalog.settings)
    learner.encoding = Encoding(catalog.settings.encoder, "attributes", tables)
    return learner


def channels(settings: Settings) -> set[Channel]:
    return _learner(settings).channels()


def fields(settings: Settings) -> set[str]:
    return {*map(field_name, settings.attributes.columns), *(name for names in STATED.values() for name in names)}


def check(catalog: Catalog) -> None:
    if columns := catalog.settings.attributes.columns:
        read_columns(training_products(catalog.products, _given(catalog)), columns)


def fit(catalog: Catalog) -> StageResult:
    learner = _learner_of(catalog).fit(training_products(catalog.products, _given(catalog)), size=catalog.size)
    model = {"attributes_model": model_table(catalog.spark, learner.state())}
    attributes, counted = _attributes(catalog, learner, catalog.products, _categories(catalog, learner))
    if not learner.attributes:
        # An earlier run's tables would otherwise stay, and look current.
        stored = {name: catalog.stored(name) for name in ("attribute_words", "attribute_mix")}
        emptied = {name: table.limit(0) for name, table in stored.items() if table is not None}
        return StageResult({"attributes": attributes, **emptied, **model}, summary=_STATED)
    helped = learner.model.learned.rerankers if learner.model else {}
    facts = {
        each.name: {"labels": each.labels, "excluded": each.excluded, "uses_encoder": each.name in helped}
        for each in learner.attributes
    }
    counts = count_mix(counted, learner.settings.columns, largest_brands(catalog.products))
    return StageResult(
        {
            "attributes": attributes,
            "attribute_words": learner.telling_words,
            "attribute_mix": _mix(catalog, counts),
            **model,
            **learner.encoding.tables(catalog.spark),
        },
        facts,
        "learned " + "; ".join(filter(None, [*map(_described, learner.attributes), learner.encoding.failure])),
    )


def update(catalog: Catalog, changes: Changes) -> StageResult:
    learner, state = _learner_of(catalog), catalog.stored("attributes_model")
    assert state is not None
    learner.restore(read_model(state))
    if not learner.settings.columns:
        attributes, _ = _attributes(catalog, learner, changes.fresh, None)
        return StageResult({"attributes": changes.patch(attributes)}, summary=_STATED)
    stored, history, before = map(catalog.stored, ("attributes", "attribute_mix", "products"))
    assert stored is not None and history is not None and before is not None
    categories = _categories(catalog, learner)
    categories = None if categories is None else changes.rows_of(categories)
    attributes, counted = _attributes(catalog, learner.encode(changes.fresh), changes.fresh, categories)
    replaced = changes.rows_of(stored)
    gone = Blocks.of(with_brands(replaced, changes.rows_of(before)).select("*", brand_key()))
    mix = _mix(catalog, moved_mix(history, gone, counted, learner.settings.columns))
    summary = "changed products answered by the stored model"
    tables: dict[str, DataFrame | Patch] = {"attributes": changes.patch(attributes, replaced), "attribute_mix": mix}
    return StageResult(tables | learner.encoding.tables(catalog.spark), summary=summary)


def _given(catalog: Catalog) -> DataFrame | None:
    return catalog.corrections.attributes if catalog.corrections else None


def _attributes(
    catalog: Catalog, learner: AttributeLearner, products: DataFrame, categories: DataFrame | None
) -> tuple[DataFrame, Blocks[pa.RecordBatch]]:
    """Return these products' rows of `attributes`, as a table and with `brand_key` for counting the mix."""
    answers = learner.answers(products, categories)
    if (given := _given(catalog)) is None:
        answers = answers.keep() if learner.attributes else answers
        return attribute_table(answers), answers
    table = materialize(with_given(attribute_table(answers), given, learner.settings.columns))
    return table, Blocks.of(with_brands(table, products).select("*", brand_key()))


def stored_attributes(catalog: Catalog) -> DataFrame:
    if (attributes := catalog.current("attributes")) is None:
        raise UserError("The warehouse has no attributes. Add them with: catint run --stages attributes")
    return attributes


def _categories(catalog: Catalog, learner: AttributeLearner) -> DataFrame | None:
    """Return the `categories` table if an attribute has a scope, else None.

    Asking for a table makes the pipeline keep it, so it is asked for only where it matters.
    """
    return catalog.current("categories") if learner.is_scoped else None


def _mix(catalog: Catalog, counts: DataFrame) -> DataFrame:
    return mix_history(counts, catalog.stored("attribute_mix"), catalog.run_id, catalog.settings.attributes.trend_runs)


def _described(attribute: Attribute) -> str:
    shown, more = ", ".join(attribute.excluded[:SHOWN_BRANCHES]), len(attribute.excluded) - SHOWN_BRANCHES
    scope = f" (not for {shown}{f' and {more:,} more' * (more > 0)})" if shown else ""
    return f"{attribute.name} from {attribute.labels:,} labels{scope}"
