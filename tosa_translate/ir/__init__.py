"""The in-memory IR: graphs, element types and operator kinds; use lists and the verifier."""
