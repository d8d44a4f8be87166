"""What `pyck.ck` and `pyck.ck_tile` share."""
