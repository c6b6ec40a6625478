"""`python -m ascend_ops` is the `ascend-ops` command."""

import sys

from ascend_ops._cli import main

if __name__ == "__main__":
    sys.exit(main())
