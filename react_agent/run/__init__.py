"""A run as a value: its records, the state that they add up to, its result and its limits."""
