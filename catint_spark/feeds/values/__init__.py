"""Cells to values, a column at a time: Arrow in, Arrow out."""
