"""Reads CSV files and workbooks as people really save them, for batches and the table tools."""
