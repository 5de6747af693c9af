"""The policy for small models: a bad step is drawn again, and a doubtful change waits."""
