"""Collects the licence notices of the code that the wheel carries, from its Debian or conda packages."""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nanobind

COMMON = Path("/usr/share/common-licenses")


def copy_conda_notice(file: Path, folder: Path) -> bool:
    for prefix in file.parents:
        for record in prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            if str(file.relative_to(prefix)) in package["files"]:
                licences = Path(package["extracted_package_dir"], "info/licenses")
                texts = [path.read_bytes() for path in sorted(licences.rglob("*")) if path.is_file()]
                if texts:
                    (folder / f"{package['name']}.txt").write_bytes(b"\n".join(texts))
                    return True
    return False


def copy_debian_notice(file: Path, folder: Path) -> bool:
    query = ["dpkg-query", "--search", f"*/{file.parent.name}/{file.name}"]  # /lib and /usr/lib are one.
    owner = shutil.which(query[0]) and subprocess.run(query, capture_output=True, text=True).stdout
    package = (owner or "").partition(":")[0]
    notice = Path("/usr/share/doc", package, "copyright")
    if not notice.is_file():
        return False
    shutil.copy(notice, folder / f"{package}.txt")
    for name in re.findall(rf"{COMMON}/([\w.+-]*\w)", notice.read_text(errors="replace")):
        if (COMMON / name).is_file():  # Debian's notices point to these instead of quoting them.
            shutil.copy(COMMON / name, folder)
    return True


def copy_nanobind_notices(folder: Path) -> None:
    (licence,) = (file for file in importlib.metadata.files("nanobind") or [] if file.name == "LICENSE")
    (folder / "nanobind.txt").write_text(licence.read_text())
    header = Path(nanobind.__file__).parent / "ext/robin_map/include/tsl/robin_map.h"
    (folder / "robin-map.txt").write_text(header.read_text().partition("*/")[0] + "*/\n")


def collect(files: list[Path], folder: Path) -> None:
    """Copies the notice of the package that each file comes from."""
    folder.mkdir(exist_ok=True)
    for file in map(Path.resolve, files):
        if not (copy_conda_notice(file, folder) or copy_debian_notice(file, folder)):
            print(
                f"warning: found no licence notice for {file}; add it before you pass the wheel on",
                file=sys.stderr,
            )
    copy_nanobind_notices(folder)
