"""The exit functions of `recordio`, which are registered whether or not it has been imported.

They then run after those that a program registers, and in a parent whose workers do the writing.
"""

import atexit
import sys
import time

from . import _core

_IMPORTED_AT = time.time()


@atexit.register
def _abandon_cut_off_writers() -> None:
    if abandon := getattr(sys.modules.get("ndweave.recordio"), "_abandon_cut_off_writers", None):
        abandon()


@atexit.register
def _report_killed_workers() -> None:
    """A pool kills its workers in silence, so their parent says where their records have gone."""

    def report() -> None:
        for advice in _core.unfinished_uploads(_IMPORTED_AT):
            print(f"ndweave: recordio: {advice}", file=sys.stderr)

    util = sys.modules.get("multiprocessing.util")
    if util is None or sys.modules["multiprocessing"].parent_process():
        return
    if util.is_exiting():
        report()
    else:
        # Pools that are still open are ended by a later exit function, which then runs this.
        util.Finalize(None, report, exitpriority=-1)
