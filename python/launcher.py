#!python
"""Starts the command of a self-contained wheel, which lies beside the libraries that it loads."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("russet")
if package is None or package.origin is None:
    sys.exit("russet: error: the package is not installed in this environment")
# Python ignores this signal, and the command would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(package.origin.removesuffix("__init__.py") + "_bin/russet", sys.argv)
