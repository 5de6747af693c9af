"""Reading and writing files, inside the folders that the user gave."""
