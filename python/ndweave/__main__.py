"""The `ndweave` command, which `python -m ndweave` runs too."""

import sys

from . import _core


def main() -> int:
    """Runs the command with the process's arguments, and returns its exit status."""
    return _core.run_command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
