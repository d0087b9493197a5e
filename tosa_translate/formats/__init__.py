"""Readers and writers. No format imports the internals of another."""
