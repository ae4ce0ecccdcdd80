"""The whole job as a process, beside another checkout's: time, shuffled bytes and match F1.

    python -m benchmarks.whole_job --products 100000 1000000 --against CHECKOUT
    python -m benchmarks.whole_job --real FOLDER... --against CHECKOUT

`--real` joins real catalogs into one. Each folder holds a feed.csv and may hold a master.csv, whose categories
become one department of the taxonomy.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from deltalake import DeltaTable

from benchmarks.generator import Shape, generate, write_csv
from benchmarks.match_measures import pair_scores
from benchmarks.meter import Cost, enable_event_log, measure
from benchmarks.servers import ROOT, Servers
from benchmarks.timing import print_row
from catint_spark.schema import KEY, PATH_SEPARATOR

LOOKALIKE_SHARE = 0.2
RUN = "run --warehouse catalog --master master.csv --feed feed.csv"
_COLUMNS = ["id", "title", "brand", "price", "category"]


def write_real(catalogs: list[Path], folder: Path) -> int:
    """Write master.csv and feed.csv, and return the number of products."""
    masters, feeds = [], []
    for number, catalog in enumerate(catalogs):
        feed = pd.read_csv(catalog / "feed.csv", dtype=str).reindex(columns=[*_COLUMNS, "provider"])
        feeds.append(feed.assign(provider=f"{number}-" + feed["provider"].astype("string").fillna("feed")))
        if (catalog / "master.csv").exists():
            master = pd.read_csv(catalog / "master.csv", dtype=str).reindex(columns=_COLUMNS)
            department = f"Department {number}{PATH_SEPARATOR}"
            masters.append(master.assign(id=f"{number}-" + master["id"], category=department + master["category"]))
    pd.concat(masters).to_csv(folder / "master.csv", index=False)
    pd.concat(feeds).to_csv(folder / "feed.csv", index=False)
    return sum(map(len, masters + feeds))


def match_f1(folder: Path) -> float:
    found = DeltaTable(folder / "catalog" / "entities").to_pandas(columns=[*KEY, "entity_id"], engine="datafusion")
    both = found.merge(pd.read_csv(folder / "gold.csv", usecols=[*KEY, "true_entity"]), on=KEY)
    return pair_scores(both["true_entity"], both["entity_id"])[2]


def run(servers: Servers, checkout: Path) -> Cost:
    folder, command = servers.folder, [sys.executable, "-m", "catint_spark", *RUN.split()]
    shutil.rmtree(folder / "catalog", ignore_errors=True)
    environment = {"PYTHONPATH": str(checkout.resolve()), "SPARK_CONF_DIR": str(folder)}
    return measure(lambda: servers.finish("job", command, **environment), folder / "events", is_in_process=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--products", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--real", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--against", type=Path, nargs="+", default=[], metavar="CHECKOUT")
    options = parser.parse_args()
    header = ["checkout", "products", *Cost._fields, "match F1"]
    print_row(header)
    print_row(["---"] * len(header))
    with tempfile.TemporaryDirectory() as scratch, Servers(folder := Path(scratch)) as servers:
        enable_event_log(folder)
        for products in [write_real(options.real, folder)] if options.real else options.products:
            if not options.real:
                write_csv(generate(Shape(products, lookalike_share=LOOKALIKE_SHARE)), folder)
            for checkout in [ROOT, *options.against]:
                cost = run(servers, checkout)
                print_row([checkout.name, f"{products:,}", *cost, "" if options.real else f"{match_f1(folder):.4f}"])


if __name__ == "__main__":
    main()
