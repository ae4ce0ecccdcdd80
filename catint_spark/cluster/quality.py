"""The papers' measures of a clustering."""

import numpy as np
from scipy.sparse import csr_array


def label_measures(table: csr_array) -> dict[str, float]:
    """F-measure, entropy and purity. table: (clusters, labels), the products in each pair.

    Entropy is divided by its largest possible value, so that all three lie between 0 and 1.
    """
    cells = table.tocoo()
    cluster_sizes, label_sizes, total = table.sum(axis=1), table.sum(axis=0), table.sum()
    best_f, largest = np.zeros(table.shape[1]), np.zeros(table.shape[0])
    np.maximum.at(best_f, cells.col, 2 * cells.data / (cluster_sizes[cells.row] + label_sizes[cells.col]))
    np.maximum.at(largest, cells.row, cells.data)
    entropy = cells.data @ np.log(cluster_sizes[cells.row] / cells.data) / total
    return {
        "f_measure": float(best_f @ label_sizes / total),
        "entropy": float(entropy / np.log(max(np.count_nonzero(label_sizes), 2))),
        "purity": float(largest.sum() / total),
    }
