"""The journal's storage in PostgreSQL, which servers on several machines can share."""
