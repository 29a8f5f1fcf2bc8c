"""The release's flags, environment variables, JSON fields and C symbols. More may come; none may go."""

import json
import shlex
import subprocess

import numpy as np
import pytest
from release import BRIEF_BENCH, BUILD, Home, listed, run

LOOKUP = "db lookup gemm --name='NVIDIA H200'"
CHECK = "check --quick --jobs=1 --only='asum f32 packed'"


def is_accepted(command, flag):
    """Arguments are read in order, so `--help` succeeds only if the one before it is valid."""
    return run(f"{command} {shlex.quote(flag)} --help").returncode == 0


def test_every_flag_is_accepted():
    lines = (line.removeprefix("weft").split(":", 1) for line in listed("flags.txt"))
    flags = [(command, flag) for command, flags in lines for flag in shlex.split(flags)]
    assert [pair for pair in flags if not is_accepted(*pair)] == []


@pytest.mark.parametrize("flag", ["--transposed-a", "-z", "--activation=none", "--tf32=1", "--alpha"])
def test_a_flag_of_another_name_or_form_would_be_noticed(flag):
    assert not is_accepted("gemm", flag)


def test_every_variable_is_named_by_the_programs_that_read_it():
    """Some act only on a GPU, so this is all that can be checked of them here."""
    pairs = [line.split() for line in listed("variables.txt")]
    contents = {file: (BUILD / file).read_bytes() for file, _ in pairs}
    assert [(file, name) for file, name in pairs if name.encode() not in contents[file]] == []


def test_variables_and_exit_statuses_keep_their_meaning(tmp_path):
    home = with_arrays(Home(tmp_path))
    home.run("devices", 1, WEFT_DEVICE="99")
    home.run("devices --nonesuch", 2)
    assert home.json("db list", WEFT_HOME=str(tmp_path / "empty"))["devices"] == []
    assert home.json("db list", WEFT_HOME=str(tmp_path / "empty"), WEFT_SHIPPED="1")["devices"] != []
    home.run("gemv a.npy x.npy -o y.npy", WEFT_RECORD="calls.csv")
    assert len(home.json("tune --shapes=calls.csv --budget=1ms")["shapes"]) == 1
    logs = [
        home.run("gemv a.npy x.npy -o y.npy", WEFT_RECORD="nowhere/calls.csv", WEFT_LOG=level).stderr
        for level in ["off", "warn"]
    ]
    assert ["WARN" in log for log in logs] == [False, True]


@pytest.mark.parametrize("library", ["clblast", "netlib"])
def test_every_c_symbol_is_exported(library):
    command = ["nm", "-D", "--defined-only", "-j", BUILD / f"libweftblas_{library}.so"]
    exported = subprocess.check_output(command, text=True).split()
    assert set(listed(f"symbols-{library}.txt")) - set(exported) == set()


def with_arrays(home):
    np.save(home.folder / "a.npy", np.ones((8, 8), np.float32))
    np.save(home.folder / "x.npy", np.ones(8, np.float32))
    return home


def tuning_runs(home):
    """One run that stores a row, and one whose kernels do not compile."""
    (home.folder / "one.csv").write_text("routine,n\naxpy,1000\n")
    command = "tune --shapes=one.csv --jobs=1 --fresh --json --budget"

    def first_with(field, **variables):
        for budget in [3, 12, 60]:
            summary = json.loads(run(f"{command}={budget}", home.folder, **home.variables | variables).stdout)
            if summary["shapes"][0].get(field):
                return summary
        pytest.fail(f"no run had {field}")

    broken = {"POCL_EXTRA_BUILD_FLAGS": "-Dget_group_id=missing"}
    return [first_with("after"), first_with("failures", **broken)]


# Runs that between them fill every field of each kind of output.
OUTPUTS = {
    "devices": lambda home: [home.json("devices")],
    "gemm": lambda home: [with_arrays(home).json("gemm a.npy a.npy -o c.npy")],
    "gemv": lambda home: [with_arrays(home).json("gemv a.npy x.npy -o y.npy")],
    "tune": tuning_runs,
    "bench": lambda home: [
        home.json(f"{BRIEF_BENCH} --against=openblas --case='axpy f32 64' --case='axpy f16 64'")
    ],
    "bench-latency": lambda home: [home.json("bench --latency --case='axpy f32 64'")],
    "bench-host": lambda home: [home.json("bench --host=32 --against=none")],
    "check": lambda home: [home.json(CHECK), home.json(f"{CHECK} --timeout=1ns", 1)],
    "interleave": lambda home: [home.json("interleave --width=32 --seconds=0.05 --lanes=2 --interleave=0")],
    "db-list": lambda home: [home.json("db list")],
    "db-lookup": lambda home: [home.json(LOOKUP)],
    "db-export": lambda home: [home.json("db export"), home.json("db export -o rows.json")],
    "db-import": lambda home: [home.json(f"db import {min(home.folder.glob('db/*'))} lanes.toml", 1)],
}


def fields(value, path=""):
    """Each field's path, and again with its type unless it is null."""
    yield path or "."
    if isinstance(value, dict):
        for name, member in value.items():
            yield from fields(member, f"{path}.{name}")
    elif isinstance(value, list):
        for member in value:
            yield from fields(member, f"{path}[]")
    elif value is not None:
        yield f"{path} " + {bool: "boolean", int: "number", float: "number", str: "string"}[type(value)]


@pytest.mark.parametrize("output", sorted({line.split()[0] for line in listed("json-fields.txt")}))
def test_every_json_field_is_printed_with_its_type(tmp_path, output):
    released = {line for line in listed("json-fields.txt") if line.split()[0] == output}
    printed = {f"{output} {field}" for one in OUTPUTS[output](Home(tmp_path)) for field in fields(one)}
    assert released - printed == set()
