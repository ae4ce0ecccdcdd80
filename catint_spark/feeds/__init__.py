"""Files and tables to products and rejects. Only `load` and `transport` import Spark."""

# Raise it whenever a release reads the same bytes differently, so that unchanged feeds are read again.
READER_VERSION = 2
