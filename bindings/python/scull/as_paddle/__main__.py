"""Runs a script or a module as Python would, with scull as its `paddle.inference`."""

import os
import runpy
import sys

USAGE = "usage: python -m scull.as_paddle (SCRIPT | -m MODULE) [ARGUMENT...]"


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                refuse(f"scull.as_paddle: there is no script '{script}'")
            sys.argv = sys.argv[1:]
            # Python has put the working folder on the path, where a script expects its own folder.
            if not getattr(sys.flags, "safe_path", sys.flags.isolated):
                sys.path[sys.path.index(os.getcwd())] = os.path.dirname(os.path.realpath(script))
            runpy.run_path(script, run_name="__main__")
        case ["-h" | "--help"]:
            print(USAGE)
        case _:
            refuse(USAGE)


def refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
