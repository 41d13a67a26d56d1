"""Finds where one invoice ends and the next starts in a file of several, such as a scanner's batch."""
