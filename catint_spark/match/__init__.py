"""Find the offers of the same product, without labels."""
