"""Made-up products of known kinds, whose brands, colours and styles say nothing about the kind."""

import numpy as np
import pyarrow as pa

from catint_spark.text.features import Features

BRANDS = ["Acme", "Borgund", "Cato", "Dunmore", "Elmwick"]
COLOURS = ["red", "blue", "black", "white"]
STYLES = ["classic", "compact", "deluxe", "eco", "sturdy", "travel"]


def titles(kind, count, seed=0):
    random = np.random.default_rng([seed, *kind.encode()])
    return [f"{random.choice(BRANDS)} {random.choice(STYLES)} {random.choice(COLOURS)} {kind}" for _ in range(count)]


def features_of(texts, brands=None, language="english"):
    nothing = pa.nulls(len(texts), pa.string())
    columns = {"title": pa.array(texts, pa.string()), "brand": pa.array(brands) if brands else nothing}
    return Features(pa.RecordBatch.from_pydict(columns | {"description": nothing, "language": nothing}), language)


def frame_of(spark, shelves, count, prefix=""):
    """`count` products of each kind. `shelves` gives each kind's category."""
    rows = [
        (f"{prefix}{kind} {number}", title, category)
        for kind, category in shelves.items()
        for number, title in enumerate(titles(kind, count, seed=len(prefix)))
    ]
    return spark.createDataFrame(rows, "id string, title string, category string")
