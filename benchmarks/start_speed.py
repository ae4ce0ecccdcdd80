"""What the encoder costs, in whole processes with Spark's start included.

    python -m benchmarks.start_speed start FOLDER
    python -m benchmarks.start_speed share --products 1000000

`start` compares a first run with no labels, and a round of answers, with the demo. The folder holds feed.csv,
taxonomy.txt and gold.csv. `share` runs every stage on a generated catalog with a master, without and with the encoder.
"""

import argparse
import io
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from deltalake import DeltaTable

from benchmarks.generator import Shape, generate, write_csv
from benchmarks.meter import Cost, measure
from benchmarks.servers import ROOT, Servers
from benchmarks.timing import print_table
from catint_spark.learn.semantic.encoder import Encoder
from catint_spark.settings.encoder import DEFAULT_MODEL, NO_MODEL

ANSWERS = 50

# Runs catint with these arguments.
Catint = Callable[..., Cost]


def start(catint: Catint, scratch: Path, folder: Path) -> None:
    answers = pd.read_csv(folder / "gold.csv", dtype=str).rename(columns={"label": "category"})
    answers.head(ANSWERS).to_csv(scratch / "answers.csv", index=False)
    run = ["run", "--warehouse", "shop", "--stages", "categorize", "--set", f"encoder.model={DEFAULT_MODEL}"]
    costs = {
        "the demo": catint("demo"),
        "first run": catint(*run, "--feed", folder / "feed.csv", "--taxonomy", folder / "taxonomy.txt"),
        f"{ANSWERS} answers": catint(*run, "--corrections", "answers.csv"),
    }
    demo = costs["the demo"].seconds
    rows = [[name, cost.seconds, cost.seconds / demo, cost.task_mb, cost.driver_mb] for name, cost in costs.items()]
    print_table(["process", "seconds", "times the demo", "task MB", "driver MB"], rows)


def share(catint: Catint, scratch: Path, shape: Shape) -> None:
    write_csv(generate(shape), scratch)
    run = ["run", "--master", "master.csv", "--feed", "feed.csv", "--set", "attributes.columns=attribute_0"]
    rows: list[list] = []
    for name, model in [("without", NO_MODEL), ("with", DEFAULT_MODEL)]:
        cost = catint(*run, "--warehouse", name, "--set", f"encoder.model={model}")
        added = cost.seconds / rows[0][1] - 1 if rows else 0
        rows.append([name, cost.seconds, f"{added:.0%}", _vectors(scratch / name), cost.task_mb, cost.driver_mb])
    print_table(["encoder", "seconds", "added", "texts encoded", "task MB", "driver MB"], rows)


def _vectors(warehouse: Path) -> int:
    """Return how many different texts have a stored vector. The stages share theirs."""
    tables = (DeltaTable(path).to_pandas(engine="datafusion") for path in warehouse.glob("*_vectors"))
    hashes = [np.load(io.BytesIO(table.data[table.name == "vectors.hashes"].item())) for table in tables]
    return len(np.unique(np.concatenate(hashes))) if hashes else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("start").add_argument("folder", type=Path)
    generated = commands.add_parser("share")
    generated.add_argument("--products", type=int, default=1_000_000)
    generated.add_argument("--categories", type=int, default=Shape.categories)
    generated.add_argument("--master-share", type=float, default=Shape.master_share)
    options = parser.parse_args()
    Encoder.load(DEFAULT_MODEL)  # the download is no part of the time
    with tempfile.TemporaryDirectory() as folder, Servers(scratch := Path(folder)) as servers:

        def catint(*arguments: object) -> Cost:
            command = [sys.executable, "-m", "catint_spark", *arguments]
            return measure(lambda: servers.finish("job", command, PYTHONPATH=str(ROOT)), scratch / "events", False)

        if options.command == "start":
            start(catint, scratch, options.folder.resolve())
        else:
            shape = Shape(options.products, options.categories, master_share=options.master_share, attributes=1)
            share(catint, scratch, shape)


if __name__ == "__main__":
    main()
