from catint_spark.cli import main

main()
