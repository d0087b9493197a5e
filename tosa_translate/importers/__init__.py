"""Models in other frameworks' formats."""
