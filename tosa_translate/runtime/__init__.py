"""Runs models on users' arrays, and compares the results."""
