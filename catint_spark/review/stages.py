"""What corrections do to each stage: to the catalog that it learns from, and to the tables that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from catint_spark.attributes.mix import brand_key, count_mix, largest_brands, mix_history, with_brands
from catint_spark.categorize.stage import MODEL, category_map
from catint_spark.compute.blocks import Blocks
from catint_spark.compute.frames import kept_for_joins
from catint_spark.compute.platform import materialize
from catint_spark.results import CORRECTION
from catint_spark.review import overrides, taxonomy, teaching
from catint_spark.review.decided import open_proposals
from catint_spark.review.links import linked
from catint_spark.review.rulings import Rulings, Tables
from catint_spark.review.store import DECIDED
from catint_spark.schema import MASTER
from catint_spark.stage import Catalog, StageResult

MIX = "attribute_mix"
Edit = Callable[[DataFrame], DataFrame]


def _edited(tables: Tables, edits: dict[str, Edit]) -> Tables:
    def read(name: str) -> DataFrame | None:
        table = tables(name)
        return edits[name](table) if table is not None and name in edits else table

    return read


def _with_stand_ins(catalog: Catalog, products: DataFrame, stand_ins: DataFrame) -> Catalog:
    stand_ins = materialize(stand_ins)
    added, labelled = stand_ins.agg(F.count("*"), F.count("category")).collect()[0]
    return replace(
        catalog,
        products=products.unionByName(stand_ins),
        size=catalog.size + added,
        labelled=catalog.labelled + labelled,
        providers=catalog.providers | {MASTER: catalog.providers.get(MASTER, 0) + added},
    )


class Corrected(ABC):
    def __init__(self, rulings: Rulings) -> None:
        self.rulings = rulings

    def products(self, products: DataFrame) -> DataFrame:
        """These products, with the master's corrections."""
        return products

    def catalog(self, catalog: Catalog) -> Catalog:
        return replace(catalog, products=self.products(catalog.products))

    @abstractmethod
    def result(self, result: StageResult, catalog: Catalog) -> StageResult:
        """The stage's result, overridden. `catalog` is the uncorrected one."""


class CorrectedMatches(Corrected):
    def result(self, result: StageResult, catalog: Catalog) -> StageResult:
        tables = result.tables
        entities, matches, regrouped = linked(tables["entities"], tables["matches"], self.rulings, catalog.run_id)
        patched = None if result.patched is None else kept_for_joins(result.patched.union(regrouped))
        return replace(result, tables=tables | {"entities": entities, "matches": matches}, patched=patched)


class CorrectedCategories(Corrected):
    def products(self, products: DataFrame) -> DataFrame:
        return teaching.with_labels(products, self.rulings)

    def catalog(self, catalog: Catalog) -> Catalog:
        # A stored category moves only for a clearly better one, which must not keep a withdrawn correction alive.
        stored: dict[str, Edit] = {"categories": lambda table: table.where(~F.col("basis").eqNullSafe(CORRECTION))}
        current: dict[str, Edit] = {}
        if self.rulings.accepted:
            stored[MODEL] = lambda model: taxonomy.expecting_children(model, self.rulings)
            current["taxonomy"] = lambda table: taxonomy.amended(table, self.rulings)
        catalog = replace(catalog, stored=_edited(catalog.stored, stored), current=_edited(catalog.current, current))
        stand_ins = teaching.label_stand_ins(catalog.products, self.rulings)
        return _with_stand_ins(catalog, self.products(catalog.products), stand_ins)

    def result(self, result: StageResult, catalog: Catalog) -> StageResult:
        model = result.tables[MODEL] if MODEL in result.tables else catalog.current(MODEL)
        assert model is not None
        today, lapsed = taxonomy.as_of_today(model, self.rulings)
        categories = materialize(overrides.categories(result.tables["categories"], self.rulings, today))
        note = f"; corrections to {', '.join(lapsed)} have lapsed with their category" if lapsed else ""
        tables = {"categories": categories, "category_map": category_map(categories)}
        return replace(result, tables=result.tables | tables, summary=result.summary + note)


class CorrectedAttributes(Corrected):
    def products(self, products: DataFrame) -> DataFrame:
        return teaching.with_attributes(products, self.rulings)

    def catalog(self, catalog: Catalog) -> Catalog:
        stand_ins = teaching.attribute_stand_ins(catalog.products, self.rulings)
        return _with_stand_ins(catalog, self.products(catalog.products), stand_ins)

    def result(self, result: StageResult, catalog: Catalog) -> StageResult:
        settings = catalog.settings.attributes
        attributes = overrides.attributes(result.tables["attributes"], self.rulings, settings.columns)
        tables = {"attributes": materialize(attributes)}
        if settings.columns and MIX in result.tables:  # the stage has counted the stand-ins
            rows = Blocks.of(with_brands(tables["attributes"], catalog.products).select("*", brand_key()))
            counts, earlier = count_mix(rows, settings.columns, largest_brands(catalog.products)), catalog.stored(MIX)
            tables[MIX] = mix_history(counts, earlier, catalog.run_id, settings.trend_runs)
        return replace(result, tables=result.tables | tables)


class CorrectedProposals(Corrected):
    def products(self, products: DataFrame) -> DataFrame:
        return teaching.with_labels(products, self.rulings)

    def result(self, result: StageResult, catalog: Catalog) -> StageResult:
        if catalog.current(DECIDED) is None:
            return result
        proposals, members = (materialize(result.tables[name]) for name in ("proposals", "proposal_members"))
        proposals, members = open_proposals(proposals, members, self.rulings)
        return replace(result, tables=result.tables | {"proposals": proposals, "proposal_members": members})
