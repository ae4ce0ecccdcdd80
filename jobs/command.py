"""Any `catint` command for spark-submit: the command's name, then its arguments."""

from catint_spark.cli import main

if __name__ == "__main__":
    main()
