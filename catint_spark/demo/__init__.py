"""A small made-up shop and its providers, for `catint demo` and the tests."""
