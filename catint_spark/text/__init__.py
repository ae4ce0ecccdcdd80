"""Products to sparse features."""
