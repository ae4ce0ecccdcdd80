"""The parent of local Spark's Python workers, which spares each task some fixed costs."""

import importlib
import sys

if __name__ == "__main__":
    # Spark puts archives of pyspark on the path, and every task reads their indexes again.
    # On one machine the installed pyspark is the same code, and is already compiled.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    for entry in [entry for entry in sys.path_importer_cache if ".zip" in entry or ".jar" in entry]:
        del sys.path_importer_cache[entry]
    importlib.import_module("catint_spark.text.featurize")  # forked workers start with the libraries loaded
    importlib.import_module("pyspark.daemon").manager()
