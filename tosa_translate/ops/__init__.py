"""The operators: one module for each family, with its rows and shape functions."""
