"""Catalog integration on Spark and Delta Lake."""
