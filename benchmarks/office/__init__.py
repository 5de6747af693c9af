"""A made-up office folder and two sets of ten questions on it, all model-written and model-labelled."""
