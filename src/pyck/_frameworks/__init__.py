"""The calls that torch or JAX has to see: to record a gradient, to trace, or to allocate."""
