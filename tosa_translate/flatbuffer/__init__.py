"""The .tosa file and its JSON form.

Between a file and a graph stands a document: the schema's tables as dictionaries, with enumerations
by name and weights as unread `Data`. Binary and JSON each convert to and from that.
"""
