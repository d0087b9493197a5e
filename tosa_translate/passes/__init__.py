"""The passes. Each changes a graph in place, and `prepare` lists them in their order."""
