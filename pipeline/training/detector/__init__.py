"""Distils the slim detector from the accurate one."""
