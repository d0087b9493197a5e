"""MLIR in and out.

A front end (`text`, `bytecode`) rewrites input of any era to `generic` form, with the weights and
the values' types lifted out. The `bindings` parse that, and the `walker` fills the graph.
"""
