"""Functions from graph to graph. `prepare` runs them in order."""
