"""Ranking plain texts for a query, by their words and their meaning. It knows of no file."""
