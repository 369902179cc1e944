#!/usr/bin/env python3
"""Calls every function of `ndweave.np` and of NumPy with the same random arguments, and compares.

It compares values, dtypes, types, errors, what is written and what is a view.
"""

import argparse
import fnmatch
import sys

from numpy_dialect import calls, tester


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="such as np.sum or 'x.*'")
    parser.add_argument("--each", type=int, default=200, help="calls of each function")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=3, help="differences to print for each")
    args, total = parser.parse_args(), tester.Report()
    for name in calls.names():
        if any(fnmatch.fnmatch(name, it) for it in args.names):
            report = tester.examine(name, args.each, args.seed)
            if not report.results:
                report.differences.append(f"{name}: NumPy refused every call")
            for difference in sorted(report.differences, key=len)[: args.show]:
                print(difference, flush=True)
            total.differences += report.differences
            total.results, total.refusals = (
                total.results + report.results,
                total.refusals + report.refusals,
            )
    compared = f"{total.results} results and {total.refusals} errors compared"
    print(f"{compared}, {len(total.differences)} differ")
    return bool(total.differences) or not total.results


if __name__ == "__main__":
    sys.exit(main())
