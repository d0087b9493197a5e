"""MLIR in and out.

A front door (`text`, `bytecode`) rewrites input of any era to `generic` form, with the weights
lifted out. The `bindings` parse that, and the `walker` fills the graph.
"""
