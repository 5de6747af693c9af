"""Moving a journal: what an export holds of how each run is stored, and reading that back."""
