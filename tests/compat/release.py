"""The release's files, and the present build that must honour them."""

import functools
import json
import os
import shlex
import subprocess
from pathlib import Path

RELEASE = Path(__file__).parent / "265259d"
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")).resolve() / "debug"
BRIEF_BENCH = "bench --batches=1 --batch-time=1ms --jobs=1"


def listed(name):
    lines = (RELEASE / name).read_text().splitlines()
    assert lines, name
    return lines


def stored_devices():
    """Each device's entry in each file of the release's database."""
    files = sorted((RELEASE / "db").iterdir())
    return [entry for file in files for entry in json.loads(file.read_text())["devices"]]


def run(arguments, folder=None, **variables):
    return subprocess.run(
        [BUILD / "weft", *shlex.split(arguments)],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@functools.cache
def pocl():
    devices = json.loads(run("devices --json").stdout)["devices"]
    found = [one for one in devices if one["platform"].startswith("Portable") and one["kind"] == "cpu"]
    assert found, "these tests need PoCL's CPU device"
    return found[0]


class Home:
    """A folder with a copy of the release's files, in which `weft` runs on PoCL with no shipped rows."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {"WEFT_HOME": str(folder), "WEFT_SHIPPED": "0", "WEFT_DEVICE": str(pocl()["index"])}
        (folder / "db").mkdir()
        for file in [RELEASE / "shapes.csv", RELEASE / "lanes.toml", *(RELEASE / "db").iterdir()]:
            (folder / file.relative_to(RELEASE)).write_bytes(file.read_bytes())

    def adopt_cpu_rows(self):
        """Gives the tuned CPU this machine's names, since rows serve a device of their own name."""
        (tuned,) = {
            json.dumps(entry["device"], separators=(",", ":"))
            for entry in stored_devices()
            if entry["device"]["type"] == "CPU"
        }
        here = {"type": "CPU"} | {field: pocl()[field] for field in ["vendor", "architecture", "name"]}
        for file in (self.folder / "db").iterdir():
            file.write_text(file.read_text().replace(tuned, json.dumps(here, separators=(",", ":"))))
        return self

    def run(self, arguments, status=0, **variables):
        result = run(arguments, self.folder, **self.variables | variables)
        assert result.returncode == status, f"weft {arguments}\n{result.stdout}{result.stderr}"
        return result

    def json(self, arguments, status=0, **variables):
        return json.loads(self.run(f"{arguments} --json", status, **variables).stdout)
