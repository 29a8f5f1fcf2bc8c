//! Every configuration that is accepted compiles, the smallest and the largest included.
//!
//! A compiler's front end takes a hundredth of a driver's time, so this covers far more of each space
//! than the configurations that `properties` runs. `WEFT_TEST_SEED` draws others.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use weftblas::internals::call::{Call, Flag, Kind, Routine, Step};
use weftblas::internals::{FAMILIES, Force, Kernel, control, pretend};
use weftblas::{DType, ErrorKind, Result, Stream};
use weftblas_check::{Profile, Scope};

use crate::assembly::{card, run};
use crate::properties::quick_scope;
use crate::{DEVICE, ONE_CORE, forced};

const DRAWS_PER_KERNEL: usize = 12;

/// Any routine, with any type, transposes and options, at sizes that are aligned or not.
fn random_call(rng: &mut Rng) -> Option<Call> {
    let routine = rng.choice(Vec::from_iter(Routine::all()))?;
    // GEMM has by far the most programs.
    let routine = if rng.u8(..4) == 0 {
        Routine::named("gemm").ok()?
    } else {
        routine
    };
    let letters: String = (0..routine.op_count())
        .flat_map(|_| rng.choice(routine.letters().chars().collect::<Vec<_>>()))
        .collect();
    let odd = usize::from(rng.bool());
    let size = |&name: &&str| match name {
        "batch" | "size" | "stride" => rng.usize(1..4),
        "groups" => [1, 8][usize::from(odd == 0 && rng.bool())],
        _ => 8 * rng.usize(1..40) + odd,
    };
    let sizes = Vec::from_iter(routine.sizes().iter().map(size));
    let mut call = Call::new(routine.name, *rng.choice(DType::ALL)?, &letters, &sizes).ok()?;
    for word in Flag::ALL.map(|(_, word)| word).iter().chain(&["f32-out"]) {
        call = (call.with_options(word).ok().filter(|_| rng.u8(..3) == 0)).unwrap_or(call);
    }
    if call.name() == "gemm" && call.dtype() == DType::F32 && !call.has(Flag::Listed) {
        call.precision = call.precision.allowing_tf32(rng.bool());
    }
    Some(call)
}

/// The programs of a random call with a random configuration of `kernel`, if that serves the call.
fn draw(
    scope: &Scope,
    stream: &mut Stream,
    kernel: &'static Kernel,
    rng: &mut Rng,
) -> Option<(String, Vec<String>)> {
    let call = random_call(rng)?;
    control(stream).force(None);
    // A factorisation's call starts with a copy.
    let own = usize::from(call.routine.kind() == Kind::Factor);
    let key = call.plan(stream).ok()?.get(own)?.key;
    key.family.kernels().contains(&kernel).then_some(())?;
    let config = scope.config(kernel, &key, rng)?;
    control(stream).force(Some(Force::Config(config)));
    let name = format!("{call} with {config} on {}", scope.device.info().name);
    match call.plan(stream) {
        Ok(steps) => Some((name, steps.iter().flat_map(Step::texts).collect())),
        Err(error) if error.kind() == ErrorKind::Unsupported => None,
        Err(error) => panic!("{name}: {error}"),
    }
}

#[test]
fn configurations_from_the_corners_of_every_space_compile() -> Result<()> {
    let mut devices = vec![ONE_CORE.clone(), pretend(&DEVICE, card(90))?];
    for profile in [Profile::Phone, Profile::Gpu, Profile::Cpu] {
        devices.push(profile.impose(&DEVICE)?);
    }
    let mut places = Vec::new();
    for device in &devices {
        let scope = Scope {
            random: Some(1),
            ..quick_scope(device)
        };
        places.push((scope, device.stream()?));
    }
    let rng = &mut places[0].0.rng("corners");
    let kernels = FAMILIES.iter().flat_map(|family| family.kernels());
    let mut programs = BTreeMap::new();
    for &kernel in kernels {
        let attempt = |_| {
            let (scope, stream) = rng.choice(&mut places)?;
            draw(scope, stream, kernel, rng)
        };
        let drawn = Vec::from_iter((0..100_000).filter_map(attempt).take(DRAWS_PER_KERNEL));
        assert_eq!(
            drawn.len(),
            DRAWS_PER_KERNEL,
            "{} is hardly ever accepted",
            kernel.name
        );
        for (name, texts) in drawn {
            programs.extend(texts.into_iter().map(|text| (text, name.clone())));
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let files = programs.iter().enumerate().map(|(index, (text, name))| {
        let file = folder.path().join(format!("{index}.cl"));
        // So that an error names its call.
        fs::write(&file, format!("#line 1 {name:?}\n{text}")).unwrap();
        file
    });
    let flags = "-fsyntax-only -cl-std=CL1.2 -Dasm=__asm__ -target nvptx64--nvidiacl -march=sm_80 -Wno-everything \
                 -Werror=zero-length-array -Werror=division-by-zero -Werror=array-bounds -Werror=shift-count-negative";
    run(Command::new("clang-15").args(flags.split(' ')).args(files));
    Ok(())
}

#[test]
fn a_work_group_may_be_narrower_than_its_tile_is_deep() -> Result<()> {
    let mut stream = forced(
        &ONE_CORE,
        "tiles BM=4 BN=4 BK=4 TM=4 TN=4 ORDER=0 PACK=0 FILL=1",
    );
    let [m, n, k] = [150, 133, 70];
    // With i + 1 all along A's row i, and j + step down B's column j.
    let a = stream.upload(&Vec::from_iter((0..m * k).map(|at| (at / k + 1) as f32)))?;
    let b = stream.upload(&Vec::from_iter(
        (0..k * n).map(|at| (at / n + at % n) as f32),
    ))?;
    let c = stream.zeros::<f32>(m * n)?;
    stream.gemm(
        1.0,
        a.row_major(m, k)?,
        b.row_major(k, n)?,
        0.0,
        c.row_major_mut(m, n)?,
    )?;
    let expected = (0..m * n).map(|at| ((at / n + 1) * (k * (at % n) + k * (k - 1) / 2)) as f32);
    assert!(expected.eq(stream.download(&c)?));
    Ok(())
}
