"""Ways for a person to look at a graph: a summary, a drawing, a comparison."""
