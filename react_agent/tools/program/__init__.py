"""`run_python`: a model's program, in a sandbox whose only way out is the agent's tools."""
