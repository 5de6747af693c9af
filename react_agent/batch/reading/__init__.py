"""Reading a file of questions, whatever its format. It starts in `input_file`."""
