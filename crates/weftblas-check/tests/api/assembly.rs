//! The kernels that only NVIDIA cards run compile to PTX and assemble, with no card.
//!
//! `scripts/test` installs clang-15, libclc-15 and ptxas.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use weftblas::internals::call::Call;
use weftblas::internals::{Config, Feature, Key, family, gemm_program_texts, pretend};
use weftblas::{DType, DeviceInfo};

const SHAPES: [[usize; 4]; 2] = [[4096, 4096, 4096, 1], [4096, 16, 4096, 1]];

const FORMS: &[usize] = &[DENSE, TRIANGULAR, LISTED, PATCHES, RAGGED, UNEQUAL];
const DENSE: usize = 0;
const TRIANGULAR: usize = 1;
const LISTED: usize = 2;
const PATCHES: usize = 3;
const RAGGED: usize = 4;
const UNEQUAL: usize = 5;

fn form(number: usize) -> String {
    format!("#define FORM {number}\n")
}

pub fn card(sm: u32) -> DeviceInfo {
    let mut info = DeviceInfo::default();
    (info.vendor, info.architecture) = (
        "NVIDIA Corporation".into(),
        format!("SM{}.{}", sm / 10, sm % 10),
    );
    (
        info.nvidia_sm,
        info.has_f64,
        info.compute_units,
        info.vector_bytes,
    ) = (Some(sm), true, 108, 4);
    (info.max_group_size, info.local_memory) = (1024, 48 << 10);
    (info.global_memory, info.max_allocation) = (80 << 30, 20 << 30);
    info
}

pub fn run(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn assemble(source: &str, target: &str) {
    let packaged = run(Command::new("dpkg").args(["-L", "libclc-15"]));
    let builtins = packaged
        .lines()
        .find(|path| path.contains("nvptx64--nvidiacl"))
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let flags = "-x cl -cl-std=CL1.2 -Dasm=__asm__ -target nvptx64--nvidiacl -march=sm_80 -O1 -w -S -o - k.cl \
                 -Xclang -mlink-builtin-bitcode -Xclang";
    let ptx = run(Command::new("clang-15")
        .args(flags.split(' '))
        .arg(builtins)
        .current_dir(&folder));
    assert!(ptx.contains(".entry"));
    // This clang knows neither Hopper nor its PTX; the library lifts the markers in the same way.
    let retarget = |line: &str| match line.split(' ').next() {
        Some(".version") => ".version 8.5\n".to_owned(),
        Some(".target") => format!(".target {target}\n"),
        _ => line.replace("//LATE", "") + "\n",
    };
    fs::write(
        folder.path().join("k.ptx"),
        ptx.lines().map(retarget).collect::<String>(),
    )
    .unwrap();
    run(Command::new("ptxas")
        .args(["-arch", target, "-O0", "k.ptx", "-o", "k.cubin"])
        .current_dir(&folder));
}

/// Each kernel that needs a probed feature, in each type, with the stride classes taken in turn.
///
/// In the `gathered` types it is also a convolution, a triangle's product, a listed batch and both kinds of groups.
fn assemble_for(sm: u32, target: &str, gathered: &[DType], entries: &[(&str, &[usize])]) {
    let info = card(sm);
    let exact = DType::of_inputs().map(|dtype| ("gemm", dtype));
    let gathering = gathered.iter().map(|&dtype| ("conv", dtype));
    let mut sources = BTreeSet::new();
    let mut turn = sm as usize;
    for (name, dtype) in exact.chain([("gemm-tf32", DType::F32)]).chain(gathering) {
        let family = family(name).unwrap();
        for &kernel in family.kernels() {
            turn += 1;
            let classes = family.classes().len();
            let keys = (0..classes).flat_map(|step| {
                SHAPES.map(|shape| {
                    Key::new(family, dtype, ((turn * 3 + step) % classes) as u8, &shape)
                })
            });
            let mut choices = keys.flat_map(|key| {
                family
                    .defaults(&info, &key)
                    .into_iter()
                    .map(move |config| (key, config))
            });
            let is_native = |(key, config): &(Key, Config)| {
                // ptxas takes large local arrays only for sm_90a, though the driver allows more.
                let assembles = |feature: &Feature| sm >= 90 || feature.name != "large-local";
                config.kernel == kernel && family.needs(&info, key, config).is_some_and(assembles)
            };
            if let Some((key, config)) = choices.find(is_native) {
                let texts = gemm_program_texts(&info, &key, &config).unwrap();
                for text in texts.into_iter().filter(|text| text.contains("asm")) {
                    if name == "gemm" && gathered.contains(&dtype) {
                        // Nothing else in these forms' programs differs from a dense product's.
                        let forms = match kernel.name {
                            "wgmma" => &[TRIANGULAR, RAGGED][..],
                            // Turing itself has all of its forms.
                            "matrix-tiles" | "turing-tiles" if sm > 75 => &[],
                            _ => &[TRIANGULAR, LISTED, RAGGED, UNEQUAL],
                        };
                        sources.extend(
                            forms
                                .iter()
                                .map(|&other| text.replace(&form(DENSE), &form(other))),
                        );
                    }
                    sources.insert(text);
                }
            }
        }
    }
    for (entry, forms) in entries {
        for form in forms.iter().copied().map(form) {
            let has = |source: &String| {
                source.contains(&format!("void {entry}(")) && source.contains(&form)
            };
            assert!(sources.iter().any(has), "no source has {entry} and {form}");
        }
    }
    sources.iter().for_each(|source| assemble(source, target));
}

#[test]
fn for_turing() {
    assemble_for(75, "sm_75", &[DType::F16], &[("gemm_matrix_tiles", FORMS)]);
}

#[test]
fn for_ampere() {
    assemble_for(
        80,
        "sm_80",
        &[DType::F64],
        &[("gemm_tiles", FORMS), ("gemm_mma", FORMS)],
    );
}

#[test]
fn for_hopper() {
    let entries = [
        ("gemm_tiles", FORMS),
        ("gemm_mma", FORMS),
        ("gemm_matrix_tiles", &[DENSE, PATCHES]),
        ("gemm_wgmma", &[DENSE, TRIANGULAR, PATCHES, RAGGED]),
    ];
    assemble_for(90, "sm_90a", &[DType::F16, DType::F32], &entries);
}

#[test]
fn the_kernels_whose_groups_wait_for_each_other() {
    let device = pretend(&crate::DEVICE, card(80)).unwrap();
    let mut stream = device.stream().unwrap();
    for (kernel, call) in [
        ("chain", "trsv c64 N 8"),
        ("lu-chain", "getrf c32 N 2000 8"),
        ("lu-chain", "getrf f64 N 8 8, batch 100"),
        ("qr-chain", "geqrf f32 N 2000 8"),
    ] {
        stream.force_kernel(Some(kernel)).unwrap();
        let steps = call.parse::<Call>().unwrap().plan(&mut stream).unwrap();
        let mut texts = steps.iter().flat_map(|step| step.texts());
        assemble(
            &texts.find(|text| text.contains("relaxed")).unwrap(),
            "sm_80",
        );
    }
}
