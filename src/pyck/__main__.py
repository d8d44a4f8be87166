"""`python -m pyck`."""

import sys

from pyck._cli import main

if __name__ == "__main__":
    sys.exit(main())
