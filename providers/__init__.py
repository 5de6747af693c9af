"""The wire: how a request reaches each vendor's model. Knows nothing of ReAct."""
