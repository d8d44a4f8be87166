"""Expressions as plain data, which torch and JAX can differentiate, batch and store."""
