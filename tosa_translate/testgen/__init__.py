"""Generates tests for TOSA back ends. Its public face is the command, tosa-testgen."""
