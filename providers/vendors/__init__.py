"""How each OpenAI-shaped service differs from the others, as rows of data."""
