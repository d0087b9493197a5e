"""A function for each operator on floats and plain integers, with its name."""
