"""Four scripted jobs, and the tokens that each agent needs for them.

`jobs` has the tools, the data and the checks. A `with_*` module sets an agent up, in a process of
its own. A `script_*` module plays that agent's model: it is a function of the prompt, and never
imports `jobs`.
"""
