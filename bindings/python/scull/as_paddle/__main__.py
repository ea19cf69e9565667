"""Runs a script or a module as Python would, with scull as its `paddle.inference`."""

import runpy
import sys
from pathlib import Path
from types import ModuleType

USAGE = "usage: python -m scull.as_paddle (SCRIPT | -m MODULE) [ARGUMENT...]"


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            replace_main()
            # `python -m` calls this. The public functions put the old __main__ back while threads still run.
            runpy._run_module_as_main(module)  # type: ignore[attr-defined]
        case [script, *_] if not script.startswith("-"):
            sys.argv = sys.argv[1:]
            run_script(Path(script))
        case ["-h" | "--help"]:
            print(USAGE)
        case _:
            refuse(USAGE)


def replace_main() -> ModuleType:
    sys.modules["__main__"] = ModuleType("__main__")
    return sys.modules["__main__"]


def run_script(script: Path) -> None:
    if not script.is_file():
        refuse(f"scull.as_paddle: there is no script '{script}'")
    # Python has put the working folder on the path, where a script expects its own folder.
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = str(script.resolve().parent)
    module = replace_main()
    module.__file__ = str(script.absolute())
    exec(compile(script.read_bytes(), module.__file__, "exec"), vars(module))


def refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
