"""Makes operators and edits graphs: `OpBuilder`, and the two ways to rewrite with it."""
