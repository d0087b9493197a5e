"""Generates tests for TOSA back ends. Only the command, tosa-testgen, is public."""
