"""Learning labels from product text, for several targets at once. It knows nothing of taxonomies."""
