"""Categorizing with no master: from the names of the categories, the catalog itself and the first answers."""
