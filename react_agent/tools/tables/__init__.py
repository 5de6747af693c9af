"""The tools that query tables: where a table lies, what its cells mean, and the sandbox."""
