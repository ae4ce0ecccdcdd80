"""The accuracy of LinearSVC and fastText, for categories and attributes.

    python -m benchmarks.peer_classifiers SET... [--fasttext]

Each SET is a folder with master.csv, feed.csv and gold.csv. The gold holds provider, product_id, and either the
category as `label` or a column for each attribute. fastText is no dependency of catint: `pip install fasttext`.
"""

import argparse
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.labelled import read, read_feed
from benchmarks.timing import print_table
from catint_spark.schema import KEY

FIELD_WEIGHTS = {"title": 1.0, "brand": 0.5, "description": 0.8, "source_category": 0.7, "url": 0.5}
FEWEST_UPDATES = 100_000  # fastText does not converge in 25 epochs of a small master

# From the master's fields, its labels and the feed's fields to the feed's labels.
Classifier = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], np.ndarray]


def text(products: pd.DataFrame) -> list[str]:
    return [" ".join(fields) for fields in products.filter(FIELD_WEIGHTS).to_numpy()]


def plain_svc(master: pd.DataFrame, labels: pd.Series, feed: pd.DataFrame) -> np.ndarray:
    words = TfidfVectorizer(sublinear_tf=True)
    return LinearSVC(random_state=0).fit(words.fit_transform(text(master)), labels).predict(words.transform(text(feed)))


def tuned_svc(master: pd.DataFrame, labels: pd.Series, feed: pd.DataFrame) -> np.ndarray:
    """Words and bigrams of the weighted fields, and character 4-grams of the title."""
    # The fields share a vocabulary, so a breadcrumb counts even where the master has none.
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(text(master))
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True).fit(master.title)

    def features(products: pd.DataFrame):
        fields = [
            weight * words.transform(products[name]) for name, weight in FIELD_WEIGHTS.items() if name in products
        ]
        return hstack([sum(fields), grams.transform(products.title)], format="csr")

    return LinearSVC(tol=0.01, random_state=0).fit(features(master), labels).predict(features(feed))


def fast_text(master: pd.DataFrame, labels: pd.Series, feed: pd.DataFrame) -> np.ndarray:
    """The tutorial's settings: lower case, punctuation apart, word bigrams, a learning rate of 1, 25 epochs or more."""
    import fasttext

    def lines(products: pd.DataFrame) -> list[str]:
        return [" ".join(re.findall(r"\w+|\S", line.lower())) for line in text(products)]

    codes, names = pd.factorize(labels)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "master.txt")
        rows = (f"__label__{code} {line}\n" for code, line in zip(codes, lines(master), strict=True))
        path.write_text("".join(rows), encoding="utf-8")
        epochs = max(25, FEWEST_UPDATES // len(master))
        model = fasttext.train_supervised(str(path), lr=1.0, epoch=epochs, wordNgrams=2, thread=1, verbose=0)
    return names.to_numpy()[[int(best.removeprefix("__label__")) for (best,) in model.predict(lines(feed))[0]]]


def accuracy(classify: Classifier, folder: Path) -> float:
    """The share of right categories, or its mean over the attributes."""
    master, gold = read(folder / "master.csv").rename(columns={"category": "label"}), read(folder / "gold.csv")
    feed = gold[list(KEY)].merge(read_feed(folder), "left", validate="one_to_one")
    shares = []
    for name in gold.columns.drop(list(KEY)):
        labelled = master[master[name] != ""]
        shares.append((classify(labelled.drop(columns=name), labelled[name], feed) == gold[name]).mean())
    return float(np.mean(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--fasttext", action="store_true", help="measure fastText too")
    options = parser.parse_args()
    rows = []
    for folder in options.folders:
        more = [accuracy(fast_text, folder)] if options.fasttext else []
        plain, tuned = accuracy(plain_svc, folder), accuracy(tuned_svc, folder)
        rows.append([folder.name, *(f"{share:.3f}" for share in (plain, tuned, max(plain, tuned), *more))])
    print_table(["set", "plain", "tuned", "LinearSVC", *(["fastText"] if options.fasttext else [])], rows)


if __name__ == "__main__":
    main()
