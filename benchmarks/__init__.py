"""`make bench`: the figures in docs/benchmark.md."""
