"""Measures work in lines of Python that were run, which a busy machine does not change."""

import sys


def lines_run(work):
    count, before = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return count
