"""The operators: `table` has a row for each, and the other modules say what a row means."""
