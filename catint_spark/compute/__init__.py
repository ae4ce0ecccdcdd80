"""Running NumPy code over DataFrames."""
