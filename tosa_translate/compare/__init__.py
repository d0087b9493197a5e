"""Compares a model's results with expected ones, or with another model's."""
