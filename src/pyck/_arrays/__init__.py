"""Reads and makes the arrays of each library, through one adapter for each."""
