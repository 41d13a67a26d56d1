"""The review page: a server, and the static files that it serves."""
