"""`catint run` for spark-submit, with the same arguments."""

import sys

from catint_spark.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
