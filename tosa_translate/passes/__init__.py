"""The passes. Each changes a graph in place, and stages.py lists them in their order."""
