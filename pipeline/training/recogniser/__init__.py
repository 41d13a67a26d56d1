"""Distils the slim recogniser from the accurate one."""
