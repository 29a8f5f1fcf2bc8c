"""Builds described GPUs' default programs with offline compilers, and reports what they use.

Run it through scripts/compilers, which installs the compilers.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
WORK = SCRIPTS.parent / "target" / "compilers"
OPTIONS = ["-cl-std=CL1.2", "-w"]
# What the library adds for that driver.
RUSTICL_OPTIONS = ["-DMESA", "-DNO_FMA"]
DTYPES = ["f32", "f16", "bf16", "f64", "c32", "c64", "i8"]
NARROW = ("f16", "bf16", "i8")


@dataclass(frozen=True)
class Usage:
    """What a compiler says of a program. Not every compiler gives every figure."""

    registers: int = 0
    spilled_bytes: int = 0
    waves: int = 0
    lanes: int = 0
    has_matrix_instruction: bool = False
    error: str = ""


@dataclass(frozen=True)
class Program:
    kernel: str
    call: str
    source: str

    @cached_property
    def defines(self) -> dict[str, str]:
        head = self.source[: self.source.index("#define IS_COMPLEX")]
        return dict(re.findall(r"^#define (\w+) (\w+)$", head, re.MULTILINE))

    @property
    def dtype(self) -> str:
        return self.defines["T_DTYPE"].lower().removesuffix("x4")

    @property
    def is_product(self) -> bool:
        return self.kernel.startswith(("gemm_", "matvec_"))

    @property
    def is_main_loop(self) -> bool:
        return "BK" in self.defines

    def traits(self) -> set[Hashable]:
        """What a sample must show: each value of each parameter, and each tile at its worst."""
        kind = (self.kernel, self.dtype if self.is_product else "")
        traits: set[Hashable] = {(kind, define) for define in self.defines.items()}
        if self.is_main_loop:
            tile = (kind, *map(self.defines.get, ["BM", "BN", "BK", "TM", "TN"]))
            # Narrow loads along the sum take the most registers.
            if all(
                self.defines.get(name, "1") == "1" for name in ["A_RUN", "B_RUN", "A_K_MAJOR", "B_K_MAJOR"]
            ):
                traits.add((tile, "narrow"))
            traits.add(tile)
        return traits


def run(*command: object, **environment: str) -> str:
    """A command's output and messages."""
    return subprocess.run(
        [str(word) for word in command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=True,
        timeout=600,
    ).stdout


def figure(pattern: str, text: str, default: int | None = None) -> int:
    """The last number that the pattern finds. Without a default, there must be one."""
    found = re.findall(pattern, text)
    if found:
        return int(found[-1])
    if default is None:
        raise ValueError(f"the compiler's report lacks {pattern!r}")
    return default


def inside(root: Path) -> list[str | Path]:
    """The start of a command that runs a program on the libraries that were unpacked in `root`."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", f"{libraries}:{root}/usr/lib"]


def amd(chip: str, source: Path) -> Usage:
    code = source.with_suffix(".s")
    report = run(
        *[
            "clang-19",
            *OPTIONS,
            "-O3",
            "-S",
            "-target",
            "amdgcn-amd-amdhsa",
            f"-mcpu={chip}",
            source,
            "-o",
            code,
        ],
        *["-mcode-object-version=5", f"--rocm-device-lib-path={WORK}/rocm/lib/amdgcn/bitcode"],
        "-Rpass-analysis=kernel-resource-usage",
    )
    assembly = code.read_text()
    return Usage(
        registers=figure(r" VGPRs: (\d+)", report) + figure(r"AGPRs: (\d+)", report, 0),
        spilled_bytes=figure(r"ScratchSize \[bytes/lane\]: (\d+)", report),
        waves=figure(r"Occupancy \[waves/SIMD\]: (\d+)", report),
        lanes=figure(r"\.wavefront_size: +(\d+)", assembly),
        has_matrix_instruction=bool(re.search(r"\bv_(wmma|mfma)_", assembly)),
    )


def intel(chip: str, source: Path) -> Usage:
    run(
        *inside(WORK / "ocloc"),
        *[max(WORK.glob("ocloc/usr/bin/ocloc*")), "compile", "-device", chip, "-options", " ".join(OPTIONS)],
        *["-file", source, "-out_dir", source.parent, "-output", "code", "-output_no_suffix"],
    )
    # The binary's .ze_info section is text, which leaves out what is zero.
    info = source.with_name("code.bin").read_bytes().decode("latin-1")
    return Usage(
        registers=figure(r"grf_count: +(\d+)", info),
        spilled_bytes=figure(r"spill_size: +(\d+)", info, 0) + figure(r"private_size: +(\d+)", info, 0),
        waves=figure(r"eu_thread_count: +(\d+)", info),
        lanes=figure(r"simd_size: +(\d+)", info),
        has_matrix_instruction=bool(re.search(r"has_dpas: +true", info)),
    )


def nvidia(chip: str, source: Path) -> Usage:
    code, target = source.with_suffix(".ptx"), "sm_" + re.sub(r"\D", "", chip)
    run(
        *[
            "clang-15",
            *OPTIONS,
            "-O3",
            "-S",
            "-target",
            "nvptx64--nvidiacl",
            f"-march={target}",
            source,
            "-o",
            code,
        ],
        *[
            "-Dasm=__asm__",
            "-Xclang",
            "-mlink-builtin-bitcode",
            "-Xclang",
            "/usr/lib/clc/nvptx64--nvidiacl.bc",
        ],
    )
    # Clang names the oldest PTX that has the chip, which lacks its matrix instruction.
    code.write_text(re.sub(r"\.version .*", ".version 8.5", code.read_text()))
    report = run("ptxas", "-v", "-arch", target, code, "-o", code.with_suffix(".cubin"))
    return Usage(
        registers=figure(r"Used (\d+) registers", report),
        spilled_bytes=figure(r"(\d+) bytes spill stores", report),
        lanes=32,
        has_matrix_instruction="mma.sync" in code.read_text(),
    )


def mesa(driver: str, stand_in: str, **environment: str) -> Callable[[str, Path], Usage]:
    """Rusticl on one of Mesa's stand-ins for a kernel driver."""
    root = WORK / "mesa"
    libraries = root / "usr/lib/x86_64-linux-gnu"

    def build(_: str, source: Path) -> Usage:
        headers = max(root.glob("usr/lib/llvm-*/lib/clang/*/include"))
        report = run(
            *[*inside(root), "--preload", libraries / f"lib{stand_in}_noop_drm_shim.so"],
            *[WORK / "build-program", source, " ".join([*OPTIONS, *RUSTICL_OPTIONS, f"-I{headers}"])],
            OCL_ICD_VENDORS=str(libraries / "libRusticlOpenCL.so.1"),
            RUSTICL_ENABLE=driver,
            MESA_SHADER_CACHE_DISABLE="true",
            **environment,
        )
        return Usage(
            registers=figure(r"VGPRS: (\d+)", report, 0) or figure(r"(\d+) gprs", report, 0),
            spilled_bytes=max(figure(r"private memory: (\d+)", report), figure(r"(\d+) scratch,", report, 0)),
            waves=figure(r"Max Waves: (\d+)", report, 0),
        )

    return build


@dataclass(frozen=True)
class Device:
    maker: str
    vendor: str
    chip: str
    build: Callable[[str, Path], Usage]
    # The types whose GEMM must use a matrix instruction.
    matrix_dtypes: tuple[str, ...] = ()
    has_f64: bool = True


RADEON = mesa("radeonsi", "amdgpu", AMDGPU_GPU_ID="navi31", AMD_DEBUG="cs,asm,stats")
APPLE = mesa("asahi", "asahi", AGX_MESA_DEBUG="shaderdb")
ADRENO = mesa("freedreno", "freedreno", FD_GPU_ID="740")
DEVICES = [
    Device("amd", "AMD", "gfx1030", amd),
    Device("amd", "AMD", "gfx1100", amd, NARROW),
    Device("amd", "AMD", "gfx1201", amd, NARROW),
    Device("amd", "AMD", "gfx90a", amd, (*NARROW, "f32", "f64")),
    Device("amd", "AMD", "gfx942", amd, (*NARROW, "f32", "f64")),
    Device("intel-gpu", "Intel", "tgllp", intel, has_f64=False),
    Device("intel-gpu", "Intel", "dg2", intel, NARROW, has_f64=False),
    Device("intel-gpu", "Intel", "bmg", intel, NARROW),
    Device("intel-gpu", "Intel", "pvc", intel, NARROW),
    Device("nvidia", "NVIDIA", "SM7.5", nvidia, ("f16", "i8")),
    Device("mesa", "AMD", "navi31", RADEON, has_f64=False),
    Device("mesa", "Apple", "m1", APPLE, has_f64=False),
    Device("mesa", "Qualcomm", "a740", ADRENO, has_f64=False),
]


def default_programs(device: Device, routines: list[str], dtypes: list[str]) -> list[Program]:
    dtypes = [dtype for dtype in dtypes if device.has_f64 or not dtype.endswith("64")]
    if not dtypes:
        return []
    command = [os.environ["WEFT"], "warm", *routines, "--dtype", ",".join(dtypes), "--list", "--json"]
    listed = subprocess.run(
        [*command, "--vendor", device.vendor, "--arch", device.chip], stdout=subprocess.PIPE, check=False
    )
    if listed.returncode:
        sys.exit(f"The programs of {device.chip} could not be listed")
    return [
        Program(one["kernel"], one["call"], one["source"]) for one in json.loads(listed.stdout)["programs"]
    ]


def sample(programs: list[Program]) -> list[Program]:
    """A few programs that together have every trait."""
    chosen: list[Program] = []
    left = {program: program.traits() for program in programs}
    while left:
        chosen.append(max(left, key=lambda program: len(left[program])))
        shown = left[chosen[-1]]
        left = {program: rest for program, traits in left.items() if (rest := traits - shown)}
    return chosen


def kept_source(device: Device, program: Program) -> Path:
    """Its name changes with this script too, so that no report outlives the way it was made."""
    name = hashlib.sha256(Path(__file__).read_bytes() + program.source.encode()).hexdigest()[:16]
    return WORK / "programs" / device.chip / f"{name}.cl"


def usage_of(device: Device, program: Program) -> Usage:
    kept = kept_source(device, program)
    if kept.with_suffix(".json").exists():
        return Usage(**json.loads(kept.with_suffix(".json").read_text()))
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(program.source)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "program.cl")
        source.write_text(program.source)
        try:
            usage = device.build(device.chip, source)
        except (subprocess.SubprocessError, ValueError) as failure:
            lines = [
                line for line in str(getattr(failure, "stdout", "")).splitlines() if "error" in line.lower()
            ]
            return Usage(error=lines[0] if lines else str(failure))
    kept.with_suffix(".json").write_text(json.dumps(asdict(usage)))
    return usage


def fault_of(device: Device, program: Program, usage: Usage) -> str | None:
    if usage.error:
        return "did not build"
    if usage.spilled_bytes and program.is_product:
        return "spilled"
    is_expected = program.is_main_loop and program.dtype in device.matrix_dtypes
    return "lacked the matrix instruction" if is_expected and not usage.has_matrix_instruction else None


def print_table(usages: dict[Program, Usage]) -> None:
    rows: dict[tuple[str, str], list[Usage]] = defaultdict(list)
    for program, usage in usages.items():
        if not usage.error:
            rows[program.kernel, program.dtype if program.is_main_loop else "any"].append(usage)
    line = "  {:24}{:6}{:>8}{:>11}{:>15}{:>8}{:>8}{:>8}".format
    print(line("kernel", "type", "programs", "registers", "spilled bytes", "waves", "lanes", "matrix"))
    for (kernel, dtype), row in sorted(rows.items()):
        figures = zip(*((one.registers, one.spilled_bytes, one.waves, one.lanes) for one in row), strict=True)
        spans = ["-".join(map(str, sorted({min(values), max(values)}))) for values in figures]
        registers, spilled, waves, lanes = ("" if span == "0" else span for span in spans)
        matrix = sum(one.has_matrix_instruction for one in row) or ""
        print(line(kernel, dtype, len(row), registers, spilled or 0, waves, lanes, matrix).rstrip())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/compilers", description=__doc__)
    parser.add_argument("makers", nargs="+", choices=sorted({device.maker for device in DEVICES}))
    parser.add_argument(
        "--arch", action="append", choices=[device.chip for device in DEVICES], help="only this chip"
    )
    parser.add_argument("--routine", action="append", help="only this routine's programs")
    parser.add_argument("--dtype", action="append", choices=DTYPES, help="only this type")
    parser.add_argument("--all", action="store_true", help="build each program, not one for each trait")
    args = parser.parse_args()
    devices = [one for one in DEVICES if one.maker in args.makers and one.chip in (args.arch or [one.chip])]

    faults: Counter[str] = Counter()
    built = listed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        lists = [
            pool.submit(default_programs, one, args.routine or ["all"], args.dtype or DTYPES)
            for one in devices
        ]
        for device, listing in zip(devices, lists, strict=True):
            programs = listing.result()
            chosen = programs if args.all else sample(programs)
            print(f"{device.vendor} {device.chip}: {len(chosen)} of {len(programs)} programs", flush=True)
            usages = dict(zip(chosen, pool.map(usage_of, [device] * len(chosen), chosen), strict=True))
            print_table(usages)
            for program, usage in usages.items():
                if fault := fault_of(device, program, usage):
                    faults[fault] += 1
                    detail = usage.error or (f"{usage.spilled_bytes} bytes" if fault == "spilled" else "")
                    print(f"  FAILED: {program.kernel} {fault} {detail}".rstrip())
                    print(f"    for {program.call}\n    in {kept_source(device, program)}")
            built, listed = built + len(chosen), listed + len(programs)
    if not built:
        parser.error("no program fits these options")
    verdict = ", ".join(f"{count} {fault}" for fault, count in faults.items())
    passed = "all built, no GEMM or GEMV spills, and each matrix instruction is there"
    print(
        f"{built} of {listed} default programs, for {', '.join(one.chip for one in devices)}: {verdict or passed}"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
