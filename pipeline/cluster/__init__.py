"""A private Ray, and the Jobs client. Nothing else touches Ray's internals."""
