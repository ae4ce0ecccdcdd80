"""The F1 over pairs of TF-IDF and of Splink, for matches and families.

    python -m benchmarks.peer_matchers SET... [--peers tfidf splink]

Each SET is a folder with feed.csv, and gold.csv with provider, product_id and either entity or family.
A peer's best threshold is the one that the gold favours. Splink does not run on families.
"""

import argparse
import re
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.labelled import read, read_feed
from benchmarks.match_accuracy import judged_across
from benchmarks.match_measures import pair_scores
from benchmarks.timing import print_table
from catint_spark.schema import KEY

NEIGHBOURS = 10
BATCH = 500
SPLINK_THRESHOLD = 0.9
HEADERS = {
    "tfidf": ["TF-IDF: F1", "precision"],
    "splink": [f"Splink: F1 at {SPLINK_THRESHOLD}", "one-to-one at its best"],
}


def fields(offers: pd.DataFrame) -> list[str]:
    """The columns that describe an offer in a few words."""
    return list(offers.columns.difference([*KEY, "entity", "description", "price", "currency"], sort=False))


def one_to_one(pairs: pd.DataFrame, offers: pd.DataFrame) -> pd.DataFrame:
    """Take the best pairs first, and skip each that would give an entity two offers of one provider."""
    entities = [{provider: row} for row, provider in enumerate(offers.provider)]
    kept = []
    for pair in pairs.sort_values("score", ascending=False, kind="stable").itertuples():
        if entities[pair.left].keys().isdisjoint(entities[pair.right]):
            merged = entities[pair.left] | entities[pair.right]
            for row in merged.values():
                entities[row] = merged
            kept.append(pair.Index)
    return pairs.loc[kept]


def measure(pairs: pd.DataFrame, offers: pd.DataFrame) -> tuple[float, float]:
    """F1 and precision of the connected components, over the offers that the gold holds."""
    graph = coo_array((np.ones(len(pairs)), (pairs.left, pairs.right)), shape=(len(offers), len(offers)))
    rows = offers[["provider", "entity"]].assign(found=connected_components(graph, directed=False)[1]).dropna()
    precision, _, f1 = pair_scores(rows.entity, rows.found, judged_across(rows))
    return f1, precision


def at_best_threshold(pairs: pd.DataFrame, offers: pd.DataFrame) -> tuple[float, float]:
    thresholds = np.unique(np.quantile(pairs.score, np.linspace(0, 1, 101))) if len(pairs) else [0]
    return max(measure(pairs[pairs.score >= threshold], offers) for threshold in thresholds)


def nearest_pairs(texts: list[str], analyzer: str, offers: pd.DataFrame) -> pd.DataFrame:
    """Each offer's nearest by cosine, as row numbers `left` and `right` and a `score`."""
    grams = TfidfVectorizer(analyzer=analyzer, ngram_range=(3, 3), sublinear_tf=True, dtype=np.float32)
    vectors = grams.fit_transform(re.sub(r"[^\w\s]", "", text) for text in texts)
    by_gram, count = vectors.T.tocsr(), min(NEIGHBOURS, len(offers))
    # Two providers are linked to each other. Otherwise an offer may pair with any but itself.
    sides = np.arange(len(offers)) if judged_across(offers) is None else pd.factorize(offers.provider)[0]
    batches = []
    for rows in np.array_split(np.arange(len(offers)), len(offers) // BATCH + 1):
        cosines = (vectors[rows] @ by_gram).toarray()
        cosines[sides[rows, None] == sides] = 0
        nearest = np.argpartition(-cosines, count - 1)[:, :count]
        scores = np.take_along_axis(cosines, nearest, axis=1)
        batches.append(pd.DataFrame({"left": rows.repeat(count), "right": nearest.ravel(), "score": scores.ravel()}))
    return pd.concat(batches, ignore_index=True).query("score > 0")


def tfidf(offers: pd.DataFrame) -> tuple[float, float]:
    """The best of: the title or all fields, trigrams across or within words, with or without one-to-one assignment."""
    results = []
    for columns, analyzer in product({("title",), tuple(fields(offers))}, ("char", "char_wb")):
        pairs = nearest_pairs([" ".join(row) for row in offers[list(columns)].to_numpy()], analyzer, offers)
        results += [at_best_threshold(kept, offers) for kept in (pairs, one_to_one(pairs, offers))]
    return max(results)


def splink_columns(offers: pd.DataFrame) -> pd.DataFrame:
    """What a user of Splink would extract: the title's words, the rarest of them, model codes and plain fields."""
    plain = offers[fields(offers)].apply(lambda column: column.str.lower().str.replace(r"[^\w\s]", "", regex=True))
    words = [sorted(set(title.split())) for title in plain.title]
    counts = Counter(word for title in words for word in title)
    rarest = [sorted((word for word in title if counts[word] > 1), key=counts.get)[:3] for title in words]
    codes = [sorted(set(re.findall(r"\b(?=\w*\d)(?=\w*[a-z])\w{5,}", " ".join(row)))) for row in plain.to_numpy()]
    # A code that many offers of each provider hold names a series or a size, not a model.
    most_holders = 2 * offers.provider.nunique()
    holders = Counter(code for found in codes for code in found)
    codes = [[code for code in found if holders[code] <= most_holders] for found in codes]
    others = plain.drop(columns="title").replace({"": None})
    return others.set_axis([f"field_{number}" for number in range(others.shape[1])], axis=1).assign(
        unique_id=offers.index,
        provider=offers.provider,
        words=[title or None for title in words],
        rarest=rarest,
        first_rarest=[title[0] if title else None for title in rarest],
        codes=[found or None for found in codes],
        price=pd.to_numeric(offers.get("price", np.nan), errors="coerce"),
    )


def splink_pairs(offers: pd.DataFrame) -> pd.DataFrame:
    """Pairs scored by match weight, the log2 odds, from a model that is trained without labels."""
    import splink.comparison_level_library as levels
    import splink.comparison_library as comparisons
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    table = splink_columns(offers)
    shared = "len(list_intersect(words_l, words_r)) / sqrt(len(words_l) * len(words_r))"
    overlaps = [levels.CustomLevel(f"{shared} >= {share}") for share in (0.95, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)]
    compared = [comparisons.CustomComparison([levels.NullLevel("words"), *overlaps, levels.ElseLevel()], "words")]
    compared += [
        comparisons.JaroWinklerAtThresholds(name, [0.9, 0.7]).configure(term_frequency_adjustments=True)
        for name in table.filter(like="field_")
    ]
    if table.codes.notna().any():
        compared.append(comparisons.ArrayIntersectAtSizes("codes", [1]))
    if table.price.notna().any():
        close = [levels.PercentageDifferenceLevel("price", share) for share in (0.1, 0.25, 0.5)]
        compared.append(comparisons.CustomComparison([levels.NullLevel("price"), *close, levels.ElseLevel()], "price"))

    api, linking = DuckDBAPI(), judged_across(offers) is not None
    sources = [rows for _, rows in table.groupby("provider")] if linking else [table]
    settings = SettingsCreator(
        link_type="link_only" if linking else "dedupe_only",
        comparisons=compared,
        blocking_rules_to_generate_predictions=[block_on("rarest", arrays_to_explode=["rarest"])],
        # About one partner for each offer of the smaller source.
        probability_two_random_records_match=1 / max(map(len, sources)),
        retain_matching_columns=False,
    )
    linker = Linker([api.register(rows) for rows in sources], settings, log_level="ERROR")
    linker.training.estimate_u_using_random_sampling(max_pairs=5e5, seed=1)
    linker.training.estimate_parameters_using_expectation_maximisation(
        block_on("first_rarest"), estimate_without_term_frequencies=True
    )
    pairs = linker.inference.predict().as_pyarrow_table().select(["unique_id_l", "unique_id_r", "match_weight"])
    return pairs.rename_columns(["left", "right", "score"]).to_pandas().sort_values(["left", "right"])


def splink(offers: pd.DataFrame) -> tuple[float, float]:
    pairs = splink_pairs(offers)
    likely = pairs[pairs.score >= np.log2(SPLINK_THRESHOLD / (1 - SPLINK_THRESHOLD))]
    return measure(likely, offers)[0], at_best_threshold(one_to_one(pairs, offers), offers)[0]


def main() -> None:
    peers = {"tfidf": tfidf, "splink": splink}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--peers", nargs="+", choices=peers, default=list(peers))
    options = parser.parse_args()
    rows = []
    for folder in options.folders:
        gold = read(folder / "gold.csv")
        offers = read_feed(folder).merge(gold.rename(columns={"family": "entity"}), "left", validate="one_to_one")
        rows.append([folder.name])
        for name in options.peers:
            skipped = name == "splink" and "family" in gold
            rows[-1] += ["", ""] if skipped else [f"{score:.3f}" for score in peers[name](offers)]
    print_table(["set", *(title for name in options.peers for title in HEADERS[name])], rows)


if __name__ == "__main__":
    main()
