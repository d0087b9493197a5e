"""One computation in terms of TOSA operators. Each makes operators, and only by an `OpBuilder`."""
