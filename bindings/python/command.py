#!/usr/bin/env python
"""Becomes the `scull` command that lies in the package, without the delay of importing that."""

import os
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("scull")
if package is None or package.origin is None:
    sys.exit(f"scull: {sys.executable} cannot find the package scull")
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "scull"), sys.argv)
