"""The NMI of scikit-learn's k-means on TF-IDF, given the true number of clusters.

    python -m benchmarks.peer_clusters SET...

Each SET is a folder with feed.csv, and gold.csv with provider, product_id and label.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.labelled import read, read_feed
from benchmarks.peer_classifiers import text
from benchmarks.timing import print_table

SEEDS = range(3)


def nmi_by_seed(folder: Path) -> list[float]:
    products = read(folder / "gold.csv").merge(read_feed(folder), "left", validate="one_to_one")
    vectors = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(text(products))
    # On sparse text a single start often ends in a poor optimum.
    models = (KMeans(products.label.nunique(), n_init=10, random_state=seed) for seed in SEEDS)
    return [normalized_mutual_info_score(products.label, model.fit_predict(vectors)) for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="SET")
    rows = []
    for folder in parser.parse_args().folders:
        scores = nmi_by_seed(folder)
        rows.append([folder.name, *(f"{summary(scores):.3f}" for summary in (np.mean, min, max))])
    print_table(["set", "k-means: mean NMI", "worst seed", "best seed"], rows)


if __name__ == "__main__":
    main()
