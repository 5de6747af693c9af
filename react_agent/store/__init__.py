"""What is kept in a database: the journal of runs, and long-term memory."""
