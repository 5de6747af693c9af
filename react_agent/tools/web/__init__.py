"""The tools that ask a service on the web."""
