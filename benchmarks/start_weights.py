"""Fit the weights with which products are categorized when there is no master, and measure them on unseen catalogs.

Each folder holds feed.csv, gold.csv, and taxonomy.txt or a master.csv of which only the categories are read. Every
catalog is also cut down to shops of one branch, and taken with several numbers of answers.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.labelled import read
from benchmarks.timing import print_table
from catint_spark.categorize.breadcrumb_prior import NO_BREADCRUMB
from catint_spark.categorize.decisions import acceptance_threshold
from catint_spark.categorize.model import GENERAL_STANDARD_ERROR
from catint_spark.categorize.start import ancestors
from catint_spark.categorize.start import ranker as ranker_module
from catint_spark.categorize.start.model import read_sample
from catint_spark.categorize.start.ranker import LAST_ROUND, ROUNDS, Ranker, Round, Weights, general_weights
from catint_spark.categorize.start.signals import Signals
from catint_spark.categorize.tree import NO_NODE, Tree
from catint_spark.learn.classifiers.scorer import RULED_OUT
from catint_spark.learn.classifiers.scores import Ranking
from catint_spark.learn.fitting.calibration import fit_choice
from catint_spark.learn.preparing.examples import NO_LABEL
from catint_spark.learn.semantic.embeddings import Embedder
from catint_spark.learn.semantic.encoder import Encoder
from catint_spark.review.choosing import choose, nearest_in_meaning
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.settings.encoder import DEFAULT_MODEL
from catint_spark.taxonomy import parse_taxonomy
from catint_spark.text.hashing import hash_strings

PRODUCTS = 3000  # of each catalog
CASES = 400  # of a shop whose weight is 1, for the fit
ANSWERS = (0, 40, 150, 600)
SPREAD = 0.3
PRECISION = CategorizeSettings().precision
COLUMNS = ["unseen catalog", "branch + answers", "accuracy", "mean confidence", "published", "published are right"]


class Shop(NamedTuple):
    catalog: str
    name: str
    ranker: Ranker
    truth: np.ndarray
    weight: float


def as_sample(feed: pd.DataFrame) -> pa.RecordBatch:
    """The columns that `read_sample` reads."""
    feed = feed.rename(columns={"category": "breadcrumb"})
    fields = ("title", "description", "brand", "breadcrumb", "url", "currency", "provider", "branch")
    columns = {name: pa.array(feed.get(name, [""] * len(feed)), pa.string()) for name in fields}
    providers, crumbs = (hash_strings(columns[name]).astype(np.int64) for name in ("provider", "breadcrumb"))
    breadcrumbs = np.where(np.array(columns["breadcrumb"]) == "", NO_BREADCRUMB, providers ^ crumbs)
    prices = pd.to_numeric(feed.get("price", [0] * len(feed)), errors="coerce")
    numbers = {"fingerprint": np.arange(len(feed)), "provider_hash": providers, "breadcrumb_hash": breadcrumbs}
    return pa.RecordBatch.from_pydict(columns | numbers | {"price": np.asarray(prices, float)})


def shops(folder: Path, embedder: Embedder) -> Iterator[Shop]:
    feed, gold = read(folder / "feed.csv"), read(folder / "gold.csv")
    feed = feed.merge(gold, left_on=["provider", "id"], right_on=["provider", "product_id"])
    if (taxonomy := folder / "taxonomy.txt").exists():
        paths = sorted(parse_taxonomy(taxonomy.read_text("utf-8"), "taxonomy")["path"].to_pylist())
    else:
        paths = sorted(set(read(folder / "master.csv")["category"]))
    feed, tree = feed[feed.label.isin(paths)], Tree(paths)
    branch = feed.label.str.split(" > ").str[0]
    narrow = {name: feed[branch == name][: PRODUCTS // 5] for name in branch.value_counts().index[:3]}
    cuts = [(name, rows, tree) for name, rows in ({"all": feed[:PRODUCTS]} | narrow).items()]
    # Published taxonomies list their inner nodes too, and a product seldom belongs in a large one.
    cuts += [(f"{name}, inner nodes", rows, Tree(sorted(tree.paths))) for name, rows, _ in cuts[1:2]]
    for name, rows, tree in cuts:
        names, vocabulary, products = read_sample(as_sample(rows), tree, "english", embedder)
        truth, similar = (
            np.searchsorted(tree.categories, rows.label),
            nearest_in_meaning(products.meaning, products.words),
        )
        asked = [row for row, _ in choose(similar, np.ones(len(rows)), max(ANSWERS))]
        for count in [count for count in ANSWERS[: None if name == "all" else 2] if count < len(rows) / 2]:
            labels = np.full(len(rows), NO_LABEL)
            labels[asked[:count]] = truth[asked[:count]]
            ranker = Ranker.start(names, vocabulary.background, products, labels, np.zeros(len(rows), bool))
            weight = (1 if name == "all" else 0.1 if name.endswith("inner nodes") else 0.2) * (1 if count else 2)
            yield Shop(folder.name, f"{name} + {count}", ranker, truth, weight)


def fit_signals(
    cases: list[tuple[Signals, np.ndarray, float]], spread: float, most: int, start: dict[str, float]
) -> dict[str, float]:
    """Return the signals' weights, from each shop's signals, the place of each right option or -1, and its weight.

    The optimum is unique, so `start` only shortens the search.
    """
    names, features, chosen, weights = list(cases[0][0]), [], [], []
    options = max(signals[names[0]].shape[1] for signals, _, _ in cases)
    for signals, right, weight in cases:
        rows = np.flatnonzero(right >= 0)[: int(most * weight)]
        stacked = np.stack([signals[name][rows] for name in names], axis=2)
        # A small taxonomy has fewer candidates. One more signal, whose weight is fixed, rules out the padding.
        features.append(np.pad(stacked, [(0, 0), (0, options - stacked.shape[1]), (0, 1)]))
        features[-1][:, stacked.shape[1] :, -1] = 1
        chosen.append(right[rows])
        weights.append(np.full(len(rows), 100 / CASES))
    prior = np.append(np.zeros(len(names)), [-RULED_OUT]), np.append(np.full(len(names), spread), [1e-3])
    first = np.array([*(start.get(name, 0) for name in names), -RULED_OUT])
    fitted, _ = fit_choice(np.vstack(features), np.concatenate(chosen), np.concatenate(weights), *prior, first)
    return dict(zip(names, fitted[:-1].round(3).tolist(), strict=True))


def places(shop: Shop, latest: Round) -> np.ndarray:
    right = (latest.classes == shop.truth[:, None]) & (shop.ranker.labels == NO_LABEL)[:, None]
    return np.where(right.any(axis=1), right.argmax(axis=1), -1)


def fit_odds(cases: list[tuple[Signals, np.ndarray, np.ndarray, float]]) -> dict[str, float]:
    """A logistic regression, from each shop's features, outcomes, which of them count, and weight."""
    choices = []
    for features, holds, counts, weight in cases:
        options = {name: np.column_stack([values.ravel(), np.zeros(values.size)]) for name, values in features.items()}
        choices.append((options, np.where(counts, ~holds, -1).ravel(), weight))
    return fit_signals(choices, 2.0, 8 * CASES, {})


def fit_weights(training: list[Shop]) -> Weights:
    weights: Weights = {}
    rounds = [shop.ranker.rounds(weights) for shop in training]
    for name in ROUNDS:
        latest = [(shop, next(each)[1]) for shop, each in zip(training, rounds, strict=True)]
        cases = [(last.signals, places(shop, last), shop.weight) for shop, last in latest]
        weights[name] = fit_signals(cases, SPREAD, CASES, general_weights().get(name, {}))
    right, listed, above = [], [], []
    for shop, last in latest:
        ranking, place, unasked = last.ranking(weights[LAST_ROUND]), places(shop, last), shop.ranker.labels == NO_LABEL
        features, is_right = shop.ranker.confidence_features(last, ranking), place == ranking.probabilities.argmax(1)
        right.append((features, is_right, unasked, shop.weight))
        listed.append((features, place >= 0, unasked & ~is_right, shop.weight))
    weights |= {"right": fit_odds(right), "listed": fit_odds(listed)}
    for shop, last in latest:
        tree, ranking = shop.ranker.names.tree, shop.ranker.final(last, weights)
        nodes, features = tree.ancestors[ranking.classes[:, 0]], ancestors.features(tree, ranking)
        counts = (nodes != NO_NODE) & (features["share"] > 0) & (shop.ranker.labels == NO_LABEL)[:, None]
        above.append((features, tree.ancestors[shop.truth] == nodes, counts, shop.weight))
    return weights | {"ancestors": fit_odds(above)}


def measure(shop: Shop, weights: Weights) -> tuple:
    """Return a row of `COLUMNS`, about the products that were not answered."""
    *_, (ranker, last) = shop.ranker.rounds(weights)
    unasked, tree = ranker.labels == NO_LABEL, ranker.names.tree
    ranking, truth = Ranking(*(part[unasked] for part in ranker.final(last, weights))), shop.truth[unasked]
    best, confidence = ranking.classes[:, 0], ranking.probabilities[:, 0]
    accepted = confidence >= acceptance_threshold(confidence, PRECISION, GENERAL_STANDARD_ERROR, None)
    safe = np.where(accepted, best, ancestors.safe_nodes(tree, ranking, PRECISION, weights))
    # A safe category below the true one counts as right, since it contradicts nothing.
    on_path = (safe != NO_NODE) & (tree.is_within(truth, safe) | tree.is_within(best, truth))
    published = np.count_nonzero(safe != NO_NODE)
    precision = on_path.sum() / published if published else ""
    return shop.catalog, shop.name, np.mean(best == truth), float(confidence.mean()), published / len(safe), precision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="fit on all, and replace the package's weights")
    options = parser.parse_args()
    embedder = Embedder(Encoder.load(DEFAULT_MODEL), None, lambda function, items: list(map(function, items)))
    found = [shop for folder in options.folders for shop in shops(folder, embedder)]
    if options.write:
        path = Path(ranker_module.__file__).with_name("weights.json")
        path.write_text(json.dumps(fit_weights(found), indent=1) + "\n", encoding="utf-8")
        return
    rows = []
    for folder in options.folders:
        weights = fit_weights([shop for shop in found if shop.catalog != folder.name])
        rows += [measure(shop, weights) for shop in found if shop.catalog == folder.name]
    print_table(COLUMNS, rows)


if __name__ == "__main__":
    main()
