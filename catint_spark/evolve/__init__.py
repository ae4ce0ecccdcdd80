"""Proposals for how the taxonomy should change."""
