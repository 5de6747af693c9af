"""The gateway. A client's tools go to the model as text, and real calls come back."""
