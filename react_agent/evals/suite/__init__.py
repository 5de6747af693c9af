"""The built-in tasks and their tools. Every fact is invented, so that only the tools know it.

`tune/` and `test/` were written apart, and share no tool but the calculator. Change prompts and
rules by looking only at the first. A tool set keeps its data for each run apart, by
`context.run_id`, so one task's changes never reach another.
"""
