"""Train the matcher's forests on sets with known answers, or judge them on each set in turn without it.

    python -m benchmarks.match_training --data DIR --shops FILE... --cache DIR              # writes forests.npz
    python -m benchmarks.match_training --data DIR --shops FILE... --cache DIR --leave-out

Each folder in --data holds feed.csv, with a provider column, and gold.csv with provider, product_id and entity.
Each of --shops is one shop's catalog, and needs no answers.
The forests hold only thresholds and log odds of numeric features: no word and no row of a set.
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.match_catalogs import Catalog, catalogs_of, generated_offers, generated_records, shop_catalogs
from benchmarks.match_measures import pair_scores
from benchmarks.match_resellers import Shop
from benchmarks.match_sets import labelled_sets, read_offers
from benchmarks.match_steps import Compared, ranked
from benchmarks.timing import print_table
from catint_spark.match import auto, features, habits
from catint_spark.match.columns import values, with_columns
from catint_spark.match.differences import Words
from catint_spark.match.features import FEATURES, OVERLAP, UNTRAINED, Forests
from catint_spark.match.model import Judge
from catint_spark.match.pairs import HOPELESS, is_own
from catint_spark.match.trees import LEAVES, MISSING, Forest
from catint_spark.settings.match import MatchSettings

# For each forest: its trees, their learning rate, and the pairs that it is trained on.
SCREEN, PAIR, REPEAT, FINAL = (16, 0.4, 60_000), (80, 0.2, 160_000), (64, 0.2, 60_000), (224, 0.11, 280_000)
# The screen and the pair forest serve any two offers, so a provider's own look-alikes must not outnumber the rest.
OWN_WEIGHT = 0.15
SETTLED_SHARE = 0.1  # of the pairs, which are shown as a nightly run would see them
GENERATED_WEIGHT, SHOP_WEIGHT = 0.3, 0.5
# These features are alike for all of a catalog's pairs, so without noise the trees would know each set by them.
NOISE = {"match_rate": 0.1, "fewer_repeats": 0.3, "more_repeats": 0.3}

Rows = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # levels, answers, weights, and how hard each pair looks


def boosted(parts: Iterable[Rows], trees: int, rate: float, size: int) -> Forest:
    """Fitted on a sample that favours the heavy and the hard pairs, and is weighted to make up for it."""
    levels, same, weights, hardness = map(np.concatenate, zip(*parts, strict=True))
    wanted = weights * np.where(same, 1, np.clip(hardness, 0.03, 1))
    chances = np.minimum(wanted * size / wanted.sum(), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(same)) < chances)
    weights = weights[rows] / chances[rows]
    model = HistGradientBoostingClassifier(
        learning_rate=rate,
        max_iter=trees,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=40,
        l2_regularization=10,
        max_features=0.4,
        monotonic_cst=list(FEATURES.values())[: levels.shape[1]],
        early_stopping=False,
        random_state=0,
    )
    numbers = as_numbers(levels[rows])
    numbers[:, np.isnan(numbers).all(axis=0)] = 0  # a feature that no set has
    return as_forest(model.fit(numbers, same[rows], weights / weights.mean()))


def as_numbers(levels: np.ndarray) -> np.ndarray:
    return np.where(levels == MISSING, np.nan, levels)


def as_forest(model: HistGradientBoostingClassifier) -> Forest:
    splits, leaf_values = [], np.zeros((model.n_iter_, LEAVES), np.float32)

    def walk(tree: int, nodes: np.ndarray, at: int, first: int) -> int:
        """Number the leaves under a node from `first`, and return the next number."""
        node = nodes[at]
        if node["is_leaf"]:
            leaf_values[tree, first] = node["value"]
            return first + 1
        middle = walk(tree, nodes, node["left"], first)
        last_left = int(min(node["num_threshold"], MISSING - 1))
        splits.append([tree, node["feature_idx"], last_left, node["missing_go_to_left"], 2**middle - 2**first])
        return walk(tree, nodes, node["right"], middle)

    for tree, (predictor,) in enumerate(model._predictors):
        walk(tree, predictor.nodes, 0, 0)
    leaf_values[0] += model._baseline_prediction.item()
    return Forest(np.array(splits, np.int32), leaf_values)


def plausible(catalog: Catalog, forest: Forest) -> Catalog:
    """Without the pairs that the forest finds hopeless, and with its odds."""
    pairs = catalog.compared.pairs
    odds = forest.log_odds(values(pairs, "levels"))
    pairs = with_columns(pairs, odds=odds).filter(pa.array(odds >= HOPELESS))
    return replace(catalog, compared=replace(catalog.compared, pairs=pairs))


def pair_rows(catalog: Catalog, width: int | None = None) -> Rows:
    pairs = catalog.compared.pairs
    same, levels = catalog.same(pairs), values(pairs, "levels")
    own = is_own(pairs)
    weights = catalog.weights(pairs) * np.where(own & ~same & (same[own].sum() < 0.02 * own.sum()), OWN_WEIGHT, 1)
    return levels[:, :width], same, weights, (features.column(levels, "gram_cosine") / MISSING) ** 2


def repeat_rows(catalog: Catalog) -> Rows:
    pairs = catalog.compared.pairs
    weights = (catalog.weights(pairs) > 0) * habits.likest_own(pairs) / max(len(catalog.entities), 2_000)
    return values(pairs, "levels"), catalog.same(pairs), weights, np.ones(len(pairs))


def with_odds(catalog: Catalog, forest: Forest) -> Catalog:
    """As comparing would leave it, with this pair forest."""
    compared = plausible(catalog, forest).compared
    return replace(catalog, compared=replace(compared, pairs=ranked(compared.pairs)))


def final_rows(catalog: Catalog, forests: Forests) -> Rows:
    pairs, comparison = catalog.compared.pairs, catalog.compared.comparison
    model = auto.learn(pairs, 1.0, comparison.layout, comparison.rarity, forests)
    rng = np.random.default_rng(0)
    side = rng.random(len(pairs)) * 2 / SETTLED_SHARE
    pairs = with_columns(pairs, settled=(side.astype(int)[:, None] == [0, 1]).view(np.uint8))
    levels = model.levels(pairs, Words.of(pairs), np.ones(len(pairs), bool))
    for name, spread in NOISE.items():
        found = features.column(levels, name)
        noisy = found * rng.lognormal(0, spread, len(found)) + rng.normal(0, 2, len(found))
        found[found != MISSING] = np.clip(noisy, 0, MISSING - 1)[found != MISSING]
    return levels, catalog.same(pairs), catalog.weights(pairs), expit(values(pairs, "odds") + 1.5)


def train(catalogs: list[Catalog]) -> Forests:
    """Each forest learns from the pairs that the one before lets through."""
    screen = boosted((pair_rows(catalog, len(OVERLAP)) for catalog in catalogs), *SCREEN)
    catalogs = [plausible(catalog, screen) for catalog in catalogs]
    pair = boosted(map(pair_rows, catalogs), *PAIR)
    catalogs = [with_odds(catalog, pair) for catalog in catalogs]
    forests = Forests(screen, pair, boosted(map(repeat_rows, catalogs), *REPEAT), UNTRAINED.final)
    return forests._replace(final=boosted((final_rows(catalog, forests) for catalog in catalogs), *FINAL))


def entities_of(offers: pd.DataFrame, forests: Forests) -> np.ndarray:
    compared = Compared.of(offers, MatchSettings(), forests)
    return compared.resolve(Judge.learn(compared.pairs, 1.0, compared.comparison))[0]


def scores(offers: pd.DataFrame, forests: Forests) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    judged = offers.assign(found=entities_of(offers, forests)).dropna(subset="entity")
    return pair_scores(judged.entity, judged.found, judged.provider if judged.provider.nunique() == 2 else None)


def distinct_sets(sets: Mapping[str, pd.DataFrame]) -> list[list[str]]:
    """The names, grouped where sets share most titles, so that none is judged after training on its copy.

    In each group, the set with the most answers comes first.
    """
    groups: list[list[str]] = []
    for name in sorted(sets, key=lambda name: sets[name].entity.isna().sum()):
        copied = [group for group in groups if sets[name].title.isin(sets[group[0]].title).mean() > 0.5]
        if copied:
            copied[0].append(name)
        else:
            groups.append([name])
    return groups


def save(forests: Forests) -> None:
    arrays = {
        f"{name}_{part}": getattr(forest, part)
        for name, forest in forests._asdict().items()
        for part in ("splits", "values")
    }
    np.savez_compressed(Path(features.__file__).with_name("forests.npz"), features=list(FEATURES), **arrays)


def share_alone(offers: pd.DataFrame, forests: Forests) -> float:
    """Of one offer for each product, the share that stays unmerged, as all should."""
    single = offers.dropna(subset="entity").sample(frac=1, random_state=0).drop_duplicates("entity")
    return 1 - pd.Series(entities_of(single, forests)).duplicated(keep=False).mean()


def training_catalogs(
    sets: Mapping[str, pd.DataFrame], shops: Sequence[Shop], weights: Mapping[str, float]
) -> dict[str, list[Catalog]]:
    """By the name of the set that they come from. Those under "" come from none."""
    catalogs = {
        names[0]: list(catalogs_of(sets[names[0]], weights.get(names[0], 1), shops)) for names in distinct_sets(sets)
    }
    generated = [generated_offers(), generated_records(np.random.default_rng(0))]
    catalogs[""] = [catalog for offers in generated for catalog in catalogs_of(offers, GENERATED_WEIGHT, [])]
    catalogs[""] += [catalog for shop in shops for catalog in shop_catalogs(shop, SHOP_WEIGHT, shops)]
    return catalogs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--shops", type=Path, nargs="*", default=[])
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the files, once they are read")
    parser.add_argument("--weight", nargs="*", default=[], metavar="NAME=NUMBER", help="of a set; 1 by default")
    parser.add_argument("--leave-out", action="store_true", help="print each set's scores when it is not trained on")
    options = parser.parse_args()
    sets = labelled_sets(options.data, options.cache)
    shops = [
        Shop.of(read_offers(file, options.cache / f"{file.parent.name}-{file.stem}.parquet", "shop"))
        for file in options.shops
    ]
    weights = {name: float(weight) for name, weight in (each.split("=") for each in options.weight)}
    catalogs = training_catalogs(sets, shops, weights)
    if not options.leave_out:
        save(train([catalog for some in catalogs.values() for catalog in some]))
        return
    rows = []
    for names in distinct_sets(sets):
        forests = train([catalog for name, some in catalogs.items() if name not in names for catalog in some])
        for name in names:
            rows.append([name, *(f"{x:.3f}" for x in (*scores(sets[name], forests), share_alone(sets[name], forests)))])
    print_table(["set", "precision", "recall", "F1", "alone"], rows)


if __name__ == "__main__":
    main()
