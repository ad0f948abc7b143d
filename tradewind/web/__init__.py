"""The HTTP API. The command line runs the same routes, with or without a server."""
