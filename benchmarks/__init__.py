"""Timings and comparisons with peers. Run each as `python -m benchmarks.NAME`."""
