"""The attributes stage."""

from pyspark.sql import DataFrame

from catint_spark.attributes.answers import attribute_table
from catint_spark.attributes.columns import Attribute, read_columns
from catint_spark.attributes.estimator import AttributeLearner
from catint_spark.attributes.events import check_events
from catint_spark.attributes.mix import brand_key, count_mix, largest_brands, mix_history, moved_mix, with_brands
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.models import model_table, read_model
from catint_spark.errors import UserError
from catint_spark.schema import KEY
from catint_spark.settings import Settings
from catint_spark.stage import Catalog, Changes, StageResult
from catint_spark.text.features import Channel

SHOWN_BRANCHES = 3
_STATED = "colour, size, quantity, pack and capacity read from the text"


def _learner(settings: Settings) -> AttributeLearner:
    return AttributeLearner(settings.attributes, settings.text)


def channels(settings: Settings) -> set[Channel]:
    return _learner(settings).channels()


def check(catalog: Catalog) -> None:
    if columns := catalog.settings.attributes.columns:
        read_columns(catalog.products, columns)
    if (events := catalog.settings.attributes.events) and catalog.stored("events") is None:
        check_events(events)


def fit(catalog: Catalog) -> StageResult:
    learner = _learner(catalog.settings).fit(catalog.products, size=catalog.size)
    model = {"attributes_model": model_table(catalog.spark, learner.state())}
    if not learner.attributes:
        # What an earlier run learned would otherwise stay, and pass for current.
        stored = {name: catalog.stored(name) for name in ("attribute_words", "attribute_mix")}
        emptied = {name: table.limit(0) for name, table in stored.items() if table is not None}
        return StageResult({"attributes": learner.transform(catalog.products), **emptied, **model}, summary=_STATED)
    answers = learner.answers(catalog.products, _categories(catalog, learner)).keep()
    tables = {
        "attributes": attribute_table(answers),
        "attribute_words": learner.telling_words,
        "attribute_mix": _mix(catalog, count_mix(answers, learner.settings.columns, largest_brands(catalog.products))),
        **model,
    }
    facts = {each.name: {"labels": each.labels, "excluded": each.excluded} for each in learner.attributes}
    return StageResult(tables, facts, "learned " + "; ".join(map(_described, learner.attributes)))


def update(catalog: Catalog, changes: Changes) -> StageResult:
    learner, stored, state = _learner(catalog.settings), *map(catalog.stored, ("attributes", "attributes_model"))
    if stored is None or state is None:
        return fit(catalog)
    learner.restore(read_model(state))
    if not learner.settings.columns:
        tables = {"attributes": changes.apply(stored, learner.transform(changes.fresh))}
        return StageResult(tables, summary=_STATED, patched=changes.stale)
    history, before = map(catalog.stored, ("attribute_mix", "products"))
    if history is None or before is None:
        return fit(catalog)
    answers = learner.answers(changes.fresh, _categories(catalog, learner)).keep()
    replaced = with_brands(*(table.join(changes.stale, KEY, "left_semi") for table in (stored, before)))
    counts = moved_mix(history, Blocks.of(replaced.select("*", brand_key())), answers, learner.settings.columns)
    tables = {"attributes": changes.apply(stored, attribute_table(answers)), "attribute_mix": _mix(catalog, counts)}
    return StageResult(tables, summary="changed products answered by the stored model", patched=changes.stale)


def stored_attributes(catalog: Catalog) -> DataFrame:
    if (attributes := catalog.current("attributes")) is None:
        raise UserError("The warehouse has no attributes. Add them with: catint run --stages attributes")
    return attributes


def _categories(catalog: Catalog, learner: AttributeLearner) -> DataFrame | None:
    """Asking for a table makes the pipeline keep it, so it is asked for only where it matters."""
    return catalog.current("categories") if learner.is_scoped else None


def _mix(catalog: Catalog, counts: DataFrame) -> DataFrame:
    return mix_history(counts, catalog.stored("attribute_mix"), catalog.run_id, catalog.settings.attributes.trend_runs)


def _described(attribute: Attribute) -> str:
    shown, more = ", ".join(attribute.excluded[:SHOWN_BRANCHES]), len(attribute.excluded) - SHOWN_BRANCHES
    scope = f" (not for {shown}{f' and {more:,} more' * (more > 0)})" if shown else ""
    return f"{attribute.name} from {attribute.labels:,} labels{scope}"
