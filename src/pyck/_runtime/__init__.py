"""What every call stands on: the loaded back ends, threads, streams and caches."""
