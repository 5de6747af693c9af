"""Sending a request over HTTP, and reading its stream or its failure."""
