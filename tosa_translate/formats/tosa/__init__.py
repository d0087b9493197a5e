"""The .tosa file and its JSON equivalent.

Both are converted to and from a *document*: the schema's tables as dictionaries, with enumerations
by name and weights as unread `Data`. A *generation* is one of the schemas that files have had.
"""
