"""Times each feature through Python, the command and HTTP, on a small input and a large one.

`features.py` defines each job once, on inputs that `inputs.py` makes from a seed. `ways.py` puts a
job through each interface, and `timing.py` times that and checks the result.
"""
