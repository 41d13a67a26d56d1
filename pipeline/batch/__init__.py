"""The Ray Data job."""
