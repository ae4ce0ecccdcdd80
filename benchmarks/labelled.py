"""Reading the files of a labelled set."""

from pathlib import Path

import pandas as pd


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def read_feed(folder: Path) -> pd.DataFrame:
    """The feed under the gold's key. Its `category` is the provider's breadcrumb."""
    return read(folder / "feed.csv").rename(columns={"id": "product_id", "category": "source_category"})
