"""How often stated attributes are right, and the fit of the weights and precisions behind their confidence.

DIR holds KIND/NAME/feed.csv for each set that the two label files name. A language model wrote those labels.
`stated_colours.csv` has the true colours of random titles with a colour word, and `stated_values.csv` says
whether other values are right, for random products in each situation.

    python -m benchmarks.attributes_stated --data DIR [--fit]
"""

import argparse
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.timing import print_table
from catint_spark.attributes import stated
from catint_spark.attributes.colours import ColourCounts, ColourMentions
from catint_spark.attributes.stated import StatedReader
from catint_spark.settings.export import ExportSettings
from catint_spark.text.quantities import read_quantities

HERE = Path(__file__).parent
KEY = ["provider", "id"]
RIDGE = 1.5
SURE = ExportSettings().confidence
WITH_COLOURS = "attributes/myntra"  # its gold.csv has each product's main colour


@cache
def feed_of(folder: Path) -> pd.DataFrame:
    return read(folder / "feed.csv").reindex(columns=[*KEY, "title", "description", "brand"])


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def texts(products: pd.DataFrame) -> list[pa.Array]:
    return [
        pa.array(products[name].astype(object), pa.string(), from_pandas=True)
        for name in ("title", "description", "brand")
    ]


def colour_examples(data: Path) -> pd.DataFrame:
    """Each labelled mention's signals, once within its catalog and once alone."""
    parts = []
    for name, labels in read(HERE / "stated_colours.csv").fillna("").groupby("set"):
        products, reader = labels.merge(feed_of(data / name)), StatedReader().counted(texts(feed_of(data / name))[0])
        titles = texts(products)[0]
        mentions = ColourMentions(reader.phrasing(titles), reader.vocabulary)
        true = products.colours.str.split().to_numpy()[mentions.rows]
        is_right = [mentions.names[colour] in colours for colour, colours in zip(mentions.colour, true, strict=True)]
        for setting, counts in {"in its catalog": reader.counts, "alone": ColourCounts()}.items():
            signals = mentions.signals(read_quantities(titles).dimension >= 0, counts)
            parts.append(pd.DataFrame(signals).assign(constant=1.0, set=name, setting=setting, is_right=is_right))
    return pd.concat(parts, ignore_index=True)


def colour_weights(examples: pd.DataFrame) -> pd.Series:
    """A logistic regression with a ridge. A signal may say nothing, but never the reverse of what it stands for."""
    signals = examples.drop(columns=["set", "setting", "is_right"])
    inputs, is_right = signals.to_numpy(), examples.is_right.to_numpy()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ weights
        cost = (np.logaddexp(0, odds) - is_right * odds).sum() + RIDGE * weights @ weights / 2
        return cost, (expit(odds) - is_right) @ inputs + RIDGE * weights

    bounds = [(None if name == "constant" else 0, None) for name in signals]
    return pd.Series(minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x, signals.columns).round(2)


def held_out_colours(examples: pd.DataFrame) -> Iterator[list[object]]:
    """Each set is judged by weights from the others."""
    examples = examples.copy()
    fitted = {name: colour_weights(examples[examples.set != name]) for name in examples.set.unique()}
    odds = pd.concat([rows[fitted[name].index] @ fitted[name] for name, rows in examples.groupby("set")])
    for setting, rows in examples.assign(confidence=expit(odds)).groupby("setting"):
        sure, gaps = rows[rows.confidence >= SURE], (rows.confidence - rows.is_right).groupby(rows.confidence // 0.2)
        figures = rows.is_right.mean(), sure.is_right.mean(), sure.is_right.sum() / rows.is_right.sum()
        yield [setting, len(rows), *map(float, figures), float(1 - gaps.sum().abs().sum() / len(rows))]


def statements(products: pd.DataFrame) -> pd.DataFrame:
    """A row for each value that a product seems to state."""
    parts = []
    for kind, sources in StatedReader().counted(texts(products)[0]).statements(*texts(products)).items():
        for each in sources:
            found = {"value": each.values.to_pylist(), "situation": np.array(list(each.situations))[each.situation]}
            parts.append(products.assign(attribute=kind, source=each.source, probability=each.probability, **found))
    return pd.concat(parts).dropna(subset="value")


def main_colours(data: Path) -> pd.DataFrame:
    gold = read(data / WITH_COLOURS / "gold.csv").rename(columns={"product_id": "id"})
    found = statements(feed_of(data / WITH_COLOURS)).query("attribute == 'colour'").merge(gold, "right", KEY)
    pairs = zip(found.value, found.colour.str.lower().str.split(), strict=True)
    return found.assign(is_right=[isinstance(true, list) and value in true for value, true in pairs])


def precisions(data: Path) -> pd.DataFrame:
    """For each attribute and situation, the labelled values and the share that is right, by Laplace's rule."""
    labels = read(HERE / "stated_values.csv").eval("is_right = right == 'yes'", engine="python")
    parts = [
        statements(rows[KEY].drop_duplicates().merge(feed_of(data / name))).merge(rows)
        for name, rows in labels.groupby("set")
    ]
    colours = main_colours(data).query("situation == 'several'")
    counts = pd.concat([*parts, colours]).groupby(["attribute", "situation"]).is_right.agg(["size", "sum"])
    return counts.assign(precision=((counts["sum"] + 1) / (counts["size"] + 2)).round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--fit", action="store_true", help=f"write {stated.MEASURED}")
    options = parser.parse_args()
    examples = colour_examples(options.data)
    if options.fit:
        stated.measured()["colour weights"] = colour_weights(examples).to_dict()
    measured = precisions(options.data)
    if options.fit:
        fitted = {kind: rows.precision[kind].to_dict() for kind, rows in measured.groupby("attribute")}
        fitted["colour"]["other"] = 1.0  # a lone colour's confidence is the regression's
        fitted["colour weights"] = stated.measured()["colour weights"]
        Path(stated.__file__).with_name(stated.MEASURED).write_text(json.dumps(fitted, indent=1) + "\n")
    header = ["colour words", "labelled", "are colours", "precision of the sure", "their recall", "calibration"]
    print_table(header, list(held_out_colours(examples)))
    print_table(
        ["attribute", "situation", "labelled", "right", "confidence"], measured.reset_index().to_numpy().tolist()
    )
    colours = main_colours(options.data)
    sure = colours[(colours.probability * colours.situation.map(stated.measured()["colour"])).round(2) >= SURE]
    recall, precision = sure.is_right.sum() / len(colours), sure.is_right.mean()
    print(f"{WITH_COLOURS}: {recall:.3f} get their colour surely, and {precision:.3f} of the sure colours are right.")


if __name__ == "__main__":
    main()
