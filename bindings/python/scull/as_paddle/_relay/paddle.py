"""Turns such an interpreter's first `import paddle` into `import scull.as_paddle`, and then tries again."""

import importlib
import sys

del sys.modules["paddle"]
importlib.import_module("scull.as_paddle")
importlib.import_module("paddle")
