"""Choosing which of many tools the model is shown, and finding it the others."""
