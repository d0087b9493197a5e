"""The kinds of layer. Each recognises its float operators, and lowers them to integer ones."""
