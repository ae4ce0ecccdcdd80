"""Files and tables to products and rejects. Only `load` and `transport` import Spark."""
