"""The stages, and what each needs. What runs, in which order and on which products follows from this list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from catint_spark.attributes import stage as attributes
from catint_spark.attributes.recommend import profiles
from catint_spark.base.stage import Catalog, Changes, StageResult
from catint_spark.categorize import stage as categorize
from catint_spark.cluster import stage as cluster
from catint_spark.evolve import stage as evolve
from catint_spark.match import stage as match
from catint_spark.match.golden import stage as golden
from catint_spark.settings import Settings
from catint_spark.text.features import Channel


class StageCode(Protocol):
    """A stage's module."""

    VERSION: int  # raised when what an earlier release stored no longer fits the code, so that it is fitted again

    def fit(self, catalog: Catalog) -> StageResult:
        """Fit on the whole catalog, and return the results for every product."""

    def update(self, catalog: Catalog, changes: Changes) -> StageResult:
        """Return the results for the changed products, using the stored model."""


@dataclass(frozen=True)
class Stage:
    name: str
    code: StageCode
    reads: tuple[str, ...]  # besides `products`; it works without those that no stage has written
    writes: tuple[str, ...]
    reads_late: tuple[str, ...] = ()  # those of `reads` that a fit starts without, and waits for when it asks for them
    corrections: tuple[str, ...] = ()  # the kinds that it takes; a change in them needs a refit
    settings: tuple[str, ...] = ()  # sections and keys whose change needs a refit
    other_settings: tuple[str, ...] = ()  # keys of those sections that need none
    learns_from: tuple[str, ...] = ()  # `products` or `master`: it is refitted once enough of them have changed
    reads_offers: bool = False  # whether it is also updated when only prices, stock and the like change
    reads_files: bool = False  # whether it reads input files of its own, and so runs although no table has changed
    follows: str | None = None  # it runs with that stage, and has no name in --stages
    is_enabled: Callable[[Settings], object] = lambda settings: True
    fields: Callable[[Settings], set[str]] = lambda settings: set()  # those of a product's `fields` that it reads
    channels: Callable[[Settings], set[Channel]] = lambda settings: set()  # the text features that it reads
    check: Callable[[Catalog], None] = lambda catalog: None  # refuses settings before any stage has spent time


_LABELS = ("category", "breadcrumb", "proposal")

STAGES = [
    Stage(
        "match",
        match,
        reads=("reused_ids",),
        writes=(
            *("entities", "matches", "entity_changes", "retired_entities", "families", "variants"),
            *("match_model", "match_index", "match_index_changes"),
        ),
        corrections=("pair", "model_pair", "family"),
        settings=("text", "match"),
        other_settings=("match.provider_order",),
        learns_from=("products",),
        fields=match.fields,
        check=match.check,
    ),
    Stage(
        "categorize",
        categorize,
        reads=("taxonomy", "entities"),
        writes=("categories", "category_map", "categorize_model", "categorize_encoder", "categorize_vectors"),
        reads_late=("entities",),
        corrections=(*_LABELS, "model_category"),
        settings=("text", "categorize", "encoder"),
        learns_from=("master", "products"),
        fields=categorize.fields,
        channels=categorize.channels,
        check=categorize.check,
    ),
    Stage(
        "attributes",
        attributes,
        reads=("categories", "categorize_vectors"),
        writes=(
            "attributes",
            "attribute_words",
            "attribute_mix",
            "attributes_model",
            "attributes_encoder",
            "attributes_vectors",
        ),
        corrections=("attribute",),
        settings=("text", "attributes", "encoder"),
        other_settings=("attributes.events", "attributes.half_life_days"),
        learns_from=("master", "products"),
        fields=attributes.fields,
        channels=attributes.channels,
        check=attributes.check,
    ),
    Stage(
        "cluster",
        cluster,
        reads=(),
        writes=("clusters", "cluster_names", "cluster_model"),
        settings=("text", "cluster"),
        learns_from=("products",),
        channels=cluster.channels,
        check=cluster.check,
    ),
    Stage(
        "evolve",
        evolve,
        reads=("taxonomy", "categories", "categorize_model"),
        writes=("proposals", "proposal_members"),
        corrections=(*_LABELS, "dismiss"),
        settings=("text", "evolve", "cluster"),
        learns_from=("master", "products"),
        channels=evolve.channels,
    ),
    Stage(
        "golden",
        golden,
        reads=("entities", "categories", "price_alerts"),
        writes=("golden",),
        corrections=("price",),
        settings=("match.provider_order",),
        reads_offers=True,
        follows="match",
    ),
    Stage(
        "profiles",
        profiles,
        reads=("attributes",),
        writes=("events", "profiles"),
        settings=("attributes.half_life_days",),
        reads_files=True,
        follows="attributes",
        is_enabled=lambda settings: settings.attributes.events,
        check=profiles.check,
    ),
]
NAMES = [stage.name for stage in STAGES if not stage.follows]  # as --stages takes them
