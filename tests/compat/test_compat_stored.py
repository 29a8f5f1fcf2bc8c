"""What the release stored opens whole, and its rows are the ones that calls use."""

import shlex

import pytest
from release import BRIEF_BENCH, RELEASE, Home, stored_devices

# For each family, the call that the CPU's row was tuned on.
CALLS = {
    "gemm": "gemm f32 NN 96 80 72",
    "gemm-tf32": "gemm tf32 NN 96 80 72",
    "conv": "conv f32 1 8 16 16 3",
    "gemv": "gemv f32 N 256 128",
    "map": "axpy f32 65536",
    "reduce": "dot f32 65536",
    "pack": "omatcopy f32 T 128 256",
    "rank": "ger f32 256 128",
    "trsv": "trsv f32 256",
}


def key(device, row):
    return device["name"], row["family"], row["dtype"], row["class"], tuple(row["shape"])


def newest_rows():
    rows = [(entry["device"], row) for entry in stored_devices() for row in entry["rows"]]
    return {key(*pair): pair for pair in sorted(rows, key=lambda pair: pair[1]["date"])}


def kernel_rows(kind):
    rows = newest_rows().values()
    return [(device, row) for device, row in rows if device["type"] == kind and row["family"] in CALLS]


def is_winner(configuration, row):
    """A kernel may gain parameters, but must keep the values that were tuned."""
    return set(row["timings"][0][0].split()) <= set(configuration.split())


def first_choice(home, row, device=""):
    shape = "x".join(map(str, row["shape"]))
    call = f"{row['family']} --dtype={row['dtype']} --class={row['class']} --shape={shape}"
    return home.json(f"db lookup {call} {device}")["calls"][0]["choices"][0]


def test_the_database_opens_whole_and_is_left_as_it_was(tmp_path):
    home = Home(tmp_path)
    assert home.run("db list").stderr == ""
    for command in ["db list", "db export"]:
        devices = home.json(command)["devices"]
        rows = {key(entry["device"], row): row for entry in devices for row in entry["rows"]}
        assert rows.keys() == newest_rows().keys()
        for name, (_, stored) in newest_rows().items():
            # Reading a decimal may change a time's last bit.
            timings = [[config, pytest.approx(time, rel=1e-15)] for config, time in stored["timings"]]
            assert {field: rows[name][field] for field in stored} == stored | {"timings": timings}
            assert rows[name].get("skipped") is None
    for file in (RELEASE / "db").iterdir():
        assert (tmp_path / "db" / file.name).read_bytes() == file.read_bytes()


def test_its_files_can_be_imported(tmp_path):
    home, files = Home(tmp_path), sorted(map(str, (RELEASE / "db").iterdir()))
    tallies = home.json(f"db import {shlex.join(files)}", WEFT_HOME=str(tmp_path / "other"))["files"]
    assert {(tally["error"], tally["unusable_rows"]) for tally in tallies} == {(None, 0)}
    assert home.json("db export", WEFT_HOME=str(tmp_path / "other")) == home.json("db export")


def test_calls_of_every_family_run_the_stored_winners(tmp_path):
    home = Home(tmp_path).adopt_cpu_rows()
    rows = {row["family"]: row for _, row in kernel_rows("CPU")}
    assert rows.keys() == CALLS.keys()
    cases = shlex.join(f"--case={call}" for call in CALLS.values())
    # The benchmark also checks each result.
    results = home.json(f"{BRIEF_BENCH} --against=none {cases}")["cases"]
    ran = {family: case["configuration"] for family, case in zip(CALLS, results, strict=True)}
    assert {family: ran[family] for family in CALLS if not is_winner(ran[family], rows[family])} == {}
    assert {first_choice(home, row)["level"] for row in rows.values()} == {"device"}


def test_no_stored_winner_would_run_without_its_row(tmp_path):
    """Otherwise the test above could not tell that a row is ignored."""
    home = Home(tmp_path)
    for file in (tmp_path / "db").iterdir():
        file.unlink()
    for _, row in kernel_rows("CPU"):
        assert not is_winner(first_choice(home, row)["config"], row)


@pytest.mark.parametrize(
    ("name", "described", "level"),
    [
        ("NVIDIA H200", "--name='NVIDIA H200'", "device"),
        ("NVIDIA H200", "--name='NVIDIA H100' --arch=SM9.0", "architecture"),
        ("AMD Radeon RX 6800", "--name='AMD Radeon RX 6800'", "starting-point"),
    ],
)
def test_rows_of_gpus_serve_described_devices(tmp_path, name, described, level):
    home = Home(tmp_path)
    rows = [row for device, row in kernel_rows("GPU") if device["name"] == name]
    assert rows
    for row in rows:
        choice = first_choice(home, row, described)
        assert (choice["level"], choice["shipped"]) == (level, False), row
        assert is_winner(choice["config"], row), (choice, row)


def test_every_recorded_call_is_read_with_its_count(tmp_path):
    shapes = Home(tmp_path).json("tune --shapes=shapes.csv --budget=1ms")["shapes"]
    assert {line["shape"]: line["weight"] for line in shapes} == {
        "gemm f32 NN 96 80 72": 3,
        "gemm f64 TN 17 9 33": 1,
        "gemm f16 NN 32 16 24, batch 4": 1,
        "gemm-tf32 f32 TT 80 96 72": 1,
        "conv f32 N 8 16 16 16 3": 1,
        "gemv f32 N 256 128": 13,
        "gbmv f32 N 64 2": 1,
        "trmv f32 N 64": 1,
        "symv f32 64": 1,
        "axpy f32 4096": 1,
        "axpy f32 32768": 1,
        "axpy f32 65536": 1,
        "dot f32 65536": 1,
        "omatcopy f32 T 128 256": 1,
        "ger f32 256 128": 1,
        "syr f32 64": 1,
        "trsv f32 N 256": 1,
    }


def test_the_lanes_that_a_search_stored_are_used(tmp_path):
    (run,) = Home(tmp_path).adopt_cpu_rows().json("interleave --width=32 --seconds=0.05 --interleave=0")
    assert run["batches"] == [192, 192]


def test_the_lanes_file_sets_up_each_device(tmp_path):
    command = "interleave --workload=scrypt --seconds=0.05 --config=lanes.toml"
    runs = Home(tmp_path).json(command, POCL_DEVICES="pthread pthread")
    assert [(run["batches"], run["interleave"]) for run in runs] == [([2, 3], 25), ([1, 1], "auto")]
