"""Reading CSV files and workbooks as people really save them, for batches and for the table tools."""
