"""What importers compute with: `Value`, and functions of values that any framework has.

Values follow numpy in types, broadcasting and folding. Windows slide over channels-last tensors.
The operators that come out may be composites, or need legalizing.
"""
