"""What takes a process of its own: the command, the tuner, forks and exits."""

import csv
import json
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import weftblas
from support import output_of, python, same, whole


def test_the_command_lists_the_same_devices():
    listing = output_of(python("-m", "weftblas", "devices", "--json"))
    assert weftblas.devices()
    for info in weftblas.devices():
        assert json.dumps(info.name) in listing
        assert weftblas.Device(info) is weftblas.Device(info.index)
    assert "Usage: weft" in output_of(python("-m", "weftblas", "nonsense"), status=2)


def test_the_commands_children_start():
    assert "passed" in output_of(python("-m", "weftblas", "check", "--quick", "--only", "swap f32", "-j2"))


def test_no_device_is_the_packages_error(tmp_path):
    program = "import weftblas; print(weftblas.devices()); weftblas.matmul([[1.0]], [[1.0]])"
    output = output_of(python("-c", program, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES=""), status=1)
    assert output.startswith("[]\n")
    assert "weftblas.NoDeviceError: no OpenCL device" in output


def test_a_fork_is_refused_and_an_exit_with_work_pending_is_clean():
    program = """
import os, weftblas
x = weftblas.zeros((64, 64), "f4")
if os.fork() == 0:
    try:
        x @ x
    except weftblas.Error as error:
        raise SystemExit(error)
print("status", os.waitstatus_to_exitcode(os.wait()[1]))
y = x @ x @ x
"""
    output = output_of(python("-c", program))
    assert "status 1" in output
    assert "does not survive a fork" in output


def test_record_then_tune(tmp_path):
    a, shapes, seen = whole(40, 24), tmp_path / "shapes.csv", []
    x = weftblas.asarray(a)
    with weftblas.record(shapes):
        x @ x.T
        weftblas.matmul(a, a.T)
    x @ x.T
    with shapes.open() as file:
        rows = list(csv.DictReader(file))
    assert {(row["routine"], row["m"], row["n"], row["k"]) for row in rows} == {("gemm", "40", "40", "24")}
    assert sum(int(row["count"]) for row in rows) == 2

    [tuned] = weftblas.tune(shapes=shapes, budget=10, dtype=np.float32, progress=seen.append)
    assert 0 < tuned.seconds_after <= tuned.seconds_before
    assert seen[-1].timed > 0
    assert "gemm" in output_of(python("-m", "weftblas", "db", "export"))
    same(x @ x.T, a @ a.T)


def marked_processes(mark):
    def is_marked(process):
        try:
            return mark.encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return list(filter(is_marked, Path("/proc").glob("[0-9]*")))


def test_warm_reports_each_program():
    seen = []
    warmed = weftblas.warm("nrm2", dtype=np.float64, progress=lambda *counts: seen.append(counts))
    assert warmed.programs > 0 and warmed.seconds > 0
    assert seen == [(done, warmed.programs) for done in range(warmed.programs + 1)]
    with pytest.raises(ValueError, match="cannot warm: nrm2 has no option `bias`"):
        weftblas.warm("nrm2", options="bias")


def test_ctrl_c_stops_the_tuner_and_its_workers(tmp_path):
    program = """
import signal, weftblas
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    weftblas.tune("gemm", budget=3600)
except KeyboardInterrupt:
    print("interrupted")
"""
    process = python("-c", program, WEFT_HOME=str(tmp_path))
    assert process.stderr.readline().startswith("Tuning, ")
    assert len(marked_processes(str(tmp_path))) > 2
    os.kill(process.pid, signal.SIGINT)
    assert "interrupted" in output_of(process)
    deadline = time.monotonic() + 60
    while marked_processes(str(tmp_path)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    "work",
    [
        "weftblas.matmul(wide, wide.T)",
        "while True: y = x[:64, :64] @ x[:64, :64]",
        "for size in [64] * 3000 + [1024] * 10**7: y = x[:size, :size] @ x[:size, :size]",
    ],
    ids=["streamed", "small calls", "small then large calls"],
)
def test_ctrl_c_ends_long_work_and_leaves_the_library_usable(work):
    program = f"""
import signal, weftblas, numpy as np
signal.signal(signal.SIGINT, signal.default_int_handler)
a, wide = np.ones((1024, 1024), "f4"), np.broadcast_to(np.float32(1), (512, 1 << 30))
x = weftblas.asarray(a)
x @ x, weftblas.matmul(a, a)
try:
    print("ready", flush=True)
    {work}
except KeyboardInterrupt:
    print((weftblas.matmul(a, a) == 1024).all() and (x @ x == 1024).all())
"""
    process = python("-c", program)
    try:
        assert process.stdout.readline() == "ready\n"
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert output_of(process) == "True\n"
    finally:
        process.kill()


def test_tuning_refusals(tmp_path):
    with pytest.raises(ValueError, match="gemx"):
        weftblas.tune("gemx")
    with pytest.raises(ValueError, match="absent.csv"):
        weftblas.tune(shapes=tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="`budget`"):
        weftblas.tune(budget=0)
    for name in ("budget", "shapes", "progress"):
        with pytest.raises(TypeError, match=f"`{name}`"):
            weftblas.tune(**{name: [1]})
    with (
        pytest.raises(FileNotFoundError, match="absent"),
        weftblas.record(tmp_path / "absent" / "shapes.csv"),
    ):
        pass


def test_the_first_call_and_later_compiles_leave_signal_handlers_alone():
    program = """
import signal, numpy as np, weftblas
signals = [signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM, signal.SIGHUP]
caught = []
for number in signals:
    signal.signal(number, lambda number, _: caught.append(number))
for dtype in ["f4", "c8"]:
    x = weftblas.zeros((8, 8), dtype)
    np.asarray(x @ x)
    for number in signals:
        signal.raise_signal(number)
print(caught == 2 * signals)
"""
    for at_start in "01":
        assert output_of(python("-c", program, POCL_SIGFPE_HANDLER=at_start)) == "True\n"
