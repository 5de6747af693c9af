"""A made-up office folder and two sets of ten questions, all model-written and model-labelled."""
