"""Precision, recall and F1 over pairs of records."""

import pandas as pd


def count_pairs(*labels: pd.Series, providers: pd.Series | None = None) -> int:
    """The pairs that agree in every label. With `providers`, only those across providers."""
    sizes = labels[0].groupby(list(labels)).size()
    pairs = int((sizes * (sizes - 1) // 2).sum())
    return pairs if providers is None else pairs - count_pairs(*labels, providers)


def pair_scores(true: pd.Series, found: pd.Series, providers: pd.Series | None = None) -> tuple[float, float, float]:
    both, claimed, wanted = (count_pairs(*labels, providers=providers) for labels in ([true, found], [found], [true]))
    return both / max(claimed, 1), both / max(wanted, 1), 2 * both / max(claimed + wanted, 1)
