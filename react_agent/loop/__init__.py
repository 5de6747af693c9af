"""The one loop, its transcript, and the policy for small models.

Nothing here does I/O or reads a clock.
"""
