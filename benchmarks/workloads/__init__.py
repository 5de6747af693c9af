"""The processes that `benchmarks.cost` starts. They import little, since that is measured."""
