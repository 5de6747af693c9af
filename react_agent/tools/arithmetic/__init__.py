"""The calculator: exact where it can be, and aware of its error where it cannot."""
