"""A made-up office folder and ten questions on it, all model-written and model-labelled."""
