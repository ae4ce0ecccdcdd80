"""Putting products into the categories of the master catalog."""
