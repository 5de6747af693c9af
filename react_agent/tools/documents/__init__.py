"""Reading, searching and querying the user's documents and tables."""
