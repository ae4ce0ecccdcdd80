"""Tonight's feeds against the stored products: what is new, changed, retired or held."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.compute.frames import broadcast_if_few
from catint_spark.compute.platform import materialize
from catint_spark.errors import UserError, suggestion
from catint_spark.feeds.load import Load, load_feeds
from catint_spark.pipeline import guards
from catint_spark.pipeline.draft import Draft
from catint_spark.pipeline.partial import complete, orphan_rejects
from catint_spark.pipeline.state import ProviderState
from catint_spark.pipeline.summary import FeedSummary, Held
from catint_spark.products import with_hashes
from catint_spark.request import Request
from catint_spark.schema import KEY, MASTER
from catint_spark.source import FeedReport

# What happened to a product. Only `offer` leaves the models' answers as they are.
ADDED, EDITED, OFFER, RETIRED = "added", "edited", "offer", "retired"
_KINDS = [ADDED, EDITED, OFFER, RETIRED]


@dataclass(frozen=True)
class Delta:
    """The products that this run changes."""

    keys: DataFrame | None = None  # with `change`; None when there are none, or when all are new
    counts: dict[str, Counter[str]] = field(default_factory=dict)  # by provider and kind of change

    def count(self, *kinds: str, provider: str | None = None) -> int:
        chosen = [counts for name, counts in self.counts.items() if provider in (None, name)]
        return sum(counts[kind] for counts in chosen for kind in kinds or _KINDS)

    def stale(self, provider: str | None = None) -> int:
        return self.count(ADDED, EDITED, RETIRED, provider=provider)


def change_of(new: Column, old: Column) -> Column:
    """From two structs with a product's hashes, either of which may be null."""
    return (
        F.when(new.isNull(), F.when(old.isNotNull(), RETIRED))
        .when(old.isNull(), ADDED)
        .when(new["text_hash"] != old["text_hash"], EDITED)
        .when(new["content_hash"] != old["content_hash"], OFFER)
    )


def _among(providers: set[str]) -> Column:
    return F.col("provider").isin(sorted(providers))


class Intake:
    """Puts `products` and `rejects` in the draft, and the feeds in its summary and state."""

    def __init__(self, draft: Draft, request: Request) -> None:
        self.draft, self.request = draft, request
        self.known = draft.state.providers
        self.stored = draft.stored("products")
        self.feeds: dict[str, FeedReport] = {}  # the feed of each provider that goes in

    def run(self) -> Delta:
        load = self._load()
        incoming, rejects = self._whole_rows(load)
        products = with_hashes(incoming.where(~F.col("deleted")))
        if self.stored is None:
            delta = self._first_load(products)
        else:
            delta = self._later_load(products, incoming, rejects, self.stored)
        self._record(delta, rejects)
        return delta

    def _load(self) -> Load:
        for name in self.request.retire - self.known.keys():
            raise UserError(f"--retire {name}: there is no such provider.{suggestion(name, self.known)}")
        sources = self.request.all_sources(self.draft.settings.providers)
        if not sources and self.stored is None:
            raise UserError("There is nothing to load. Give --master PATH, --feed PATH, or a --config with providers.")
        id_columns = {name: state.id_column for name, state in self.known.items() if state.id_column}
        load = load_feeds(self.draft.spark, sources, self.draft.settings, id_columns)
        for report in load.reports:
            if report.error or not report.products:
                regulars = [name for name, state in self.known.items() if state.source == report.source.label]
                cause = report.error or f"{report.source.label}: none of its {report.rows:,} rows is a product."
                self._hold(report, list(report.providers) or regulars, cause)
            else:
                self.feeds |= {name: report for name in report.providers if name not in self.request.retire}
        for name in self.request.force - self.feeds.keys() - self.known.keys():
            raise UserError(f"--force {name}: there is no such provider.{suggestion(name, self.feeds)}")
        self._require_usable()
        return load

    def _hold(self, report: FeedReport, providers: list[str], cause: str) -> None:
        ages = [self._age(name) for name in providers if name in self.known]
        self.draft.summary.held.append(Held(report.source.label, providers, cause, max(ages, default=None)))

    def _age(self, provider: str) -> float:
        waited = self.draft.started - datetime.fromisoformat(self.known[provider].loaded_at)
        return round(waited.total_seconds() / 86_400, 2)

    def _require_usable(self) -> None:
        if self.draft.summary.held and not self.feeds and not self.request.retire:
            raise UserError("\n".join(feed.cause for feed in self.draft.summary.held))

    def _partial_providers(self) -> set[str]:
        configured = {name for name, provider in self.draft.settings.providers.items() if provider.partial}
        return {name for name, report in self.feeds.items() if report.source.partial or name in configured}

    def _whole_rows(self, load: Load) -> tuple[DataFrame, DataFrame]:
        """The loaded rows with partial ones completed, and the rejects."""
        incoming, partial = load.products.where(_among(set(self.feeds))), self._partial_providers()
        if not partial:
            return incoming, load.rejects
        completed = materialize(complete(incoming.where(_among(partial)), self.stored, partial))
        for provider, orphans in completed.where("orphan").groupBy("provider").count().collect():
            report = self.feeds[provider]
            counted = replace(report, products=report.products - orphans, rejected=report.rejected + orphans)
            self.feeds |= dict.fromkeys(report.providers.keys() & self.feeds.keys(), counted)
        rejects = orphan_rejects(completed, {name: self.feeds[name].source.label for name in partial})
        whole = incoming.where(~_among(partial)).unionByName(completed.where(~F.col("orphan")).drop("orphan"))
        return whole, load.rejects.unionByName(rejects)

    def _first_load(self, products: DataFrame) -> Delta:
        counts = {name: Counter({ADDED: count}) for name, count in products.groupBy("provider").count().collect()}
        if not counts:
            raise UserError("The feeds only change products that this warehouse lacks. Load whole feeds first.")
        self.draft.put("products", products, is_cheap=True)
        return Delta(counts=counts)

    def _later_load(self, products: DataFrame, incoming: DataFrame, rejects: DataFrame, stored: DataFrame) -> Delta:
        by_stem = {n: report for n, report in self.feeds.items() if report.named_by == "stem" and n not in self.known}
        if by_stem:
            guards.refuse_renamed(incoming, stored, by_stem)
        watched = guards.watched_columns(self.draft.settings.attributes.columns)
        compared = materialize(self._compare(products, incoming, rejects, stored, guards.filled(watched)))
        kinds = [F.count_if(F.col("change") == kind).alias(kind) for kind in _KINDS]
        counts = {}
        for row in compared.groupBy("provider").agg(*kinds, *guards.damage_measures(watched)).collect():
            name = row.provider
            is_judged = name in self.known and name not in self.request.force | self.request.retire
            if is_judged and (cause := guards.damage(row.asDict(), self.known[name].products, list(watched))):
                report = self.feeds.pop(name)
                self._hold(report, [name], f"{report.source.label}: {cause}. If that is right, add --force {name}.")
            else:
                counts[name] = Counter({kind: row[kind] for kind in _KINDS})
        self._require_usable()
        if not Delta(counts=counts).count():
            return Delta()
        keys = materialize(compared.where(_among(set(counts)) & F.col("change").isNotNull()).select(*KEY, "change"))
        keys = broadcast_if_few(keys, Delta(counts=counts).count())
        rows = materialize(products.join(keys, KEY, "left_semi"))
        self.draft.patch("products", stored.join(keys, KEY, "left_anti").unionByName(rows), keys.select(*KEY))
        return Delta(keys, counts)

    def _compare(
        self, products: DataFrame, incoming: DataFrame, rejects: DataFrame, stored: DataFrame, filled: Column
    ) -> DataFrame:
        """A narrow row for each product of tonight's providers: `old`, `new` and `change`."""
        outline = F.struct("text_hash", "content_hash", "price", filled.alias("filled"))
        partial = self._partial_providers()
        before = stored.where(_among(self.feeds.keys() | self.request.retire))
        if partial:
            named = before.where(_among(partial)).join(incoming, KEY, "left_semi")
            before = before.where(~_among(partial)).unionByName(named)
        both = products.select(*KEY, outline.alias("new")).join(before.select(*KEY, outline.alias("old")), KEY, "full")
        if any(report.rejected for report in self.feeds.values()):
            # A product whose row is rejected tonight keeps yesterday's version.
            spared = rejects.where(_among(set(self.feeds))).select(*KEY, F.lit(True).alias("spared")).distinct()
            both = both.join(spared, KEY, "left").where(F.col("new").isNotNull() | F.col("spared").isNull())
        return both.select(*KEY, "old", "new", change_of(F.col("new"), F.col("old")).alias("change"))

    def _record(self, delta: Delta, rejects: DataFrame) -> None:
        draft = self.draft
        for name, report in self.feeds.items():
            before = self.known[name].products if name in self.known else 0
            size = before + delta.count(ADDED, provider=name) - delta.count(RETIRED, provider=name)
            id_column = report.id_column or (self.known[name].id_column if name in self.known else None)
            self.known[name] = ProviderState(size, report.source.label, draft.started.isoformat(), id_column)
        for name in self.request.retire:
            del self.known[name]
        reports = {id(report): report for report in self.feeds.values()}.values()
        draft.summary.feeds = [FeedSummary.of(report) for report in reports]
        draft.summary.age_days = {name: self._age(name) for name in self.known}
        self._record_rejects(rejects, any(report.rejected for report in reports))
        if delta.stale(MASTER):
            draft.count_labels()

    def _record_rejects(self, tonight: DataFrame, any_tonight: bool) -> None:
        """The table holds the rejects of each provider's latest feed."""
        draft, stored = self.draft, self.draft.stored("rejects")
        rejects = tonight.where(F.coalesce(_among(set(self.feeds)), F.lit(True)) & F.lit(any_tonight))
        if stored is not None and draft.state.rejects_digest:
            kept = ~_among(self.feeds.keys() | self.request.retire)
            rejects = stored.where(F.coalesce(kept, F.lit(not self.feeds))).unionByName(rejects)
        digest = ""
        if any_tonight or draft.state.rejects_digest:
            count, mixed = rejects.agg(F.count("*"), F.bit_xor(F.xxhash64(*rejects.columns))).collect()[0]
            digest = f"{count} {mixed}" if count else ""
        if stored is None or digest != draft.state.rejects_digest:
            draft.put("rejects", rejects)
            draft.state.rejects_digest = digest
