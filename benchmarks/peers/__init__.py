"""Other agents, each in an environment of its own.

Each `with_*` module runs there, and has `build(url, schemas, call, steps)`. That returns a function
from a question to the answer, or to None if the agent gave up. `call(name, args)` runs a tool, or
raises.
"""
