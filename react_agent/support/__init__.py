"""Small helpers that know nothing of agents: text, files, threads and the data folder."""
