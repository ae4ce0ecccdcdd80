"""Attributes that feeds leave out, and what they allow: profiles, recommendations and comparisons."""
