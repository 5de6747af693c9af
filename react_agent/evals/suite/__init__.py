"""The built-in tasks and their tools. Every fact is invented, so that only the tools know it.

`tune.jsonl` and `test.jsonl` share no tool but the calculator.
Change prompts by looking only at the first.
"""
