"""The embedded model: find or fetch a GGUF file, and serve it on loopback."""
