"""Run the tests on the lowest version of each dependency that pyproject.toml allows.

    python3.11 scripts/checks/lowest_versions.py FOLDER [PYTEST ARGUMENT...]

FOLDER gets the environment, and is reused. Use the lowest Python too: the oldest releases have no
wheels for the newest.
"""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXTRAS = "mpich", "test"


def lowest_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [wanted for extra in EXTRAS for wanted in project["optional-dependencies"][extra]]
    return [wanted.split(",")[0].replace(">=", "==") for wanted in project["dependencies"] + extras]


def main(folder, *arguments):
    programs = Path(folder).resolve() / "bin"
    if not programs.exists():
        venv.create(folder, with_pip=True, symlinks=True)
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    install = "pip", "install", "--quiet", "--only-binary=:all:", *lowest_pins(), "--editable", "."
    print(*lowest_pins(), flush=True)
    for command in install, ("pytest", *arguments):
        if status := subprocess.call(command, cwd=ROOT, env=environment):
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
