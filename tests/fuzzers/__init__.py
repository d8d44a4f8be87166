"""The fuzzers that tests/fuzz.py runs."""
