"""Grouping products into kinds, without labels."""
