//! The portable loop for matrix instructions, on their models. `WEFT_TEST_SEED` draws other cases.

use weftblas::internals::{self, FEATURES, Force};
use weftblas::{DeviceKind, f16};
use weftblas_check::{MODELLED_CHIPS, Profile, Scope, parse_force};

use crate::DEVICE;
use crate::properties::quick_scope;

/// Each chip has one program, of a random configuration, and the routines take turns.
#[test]
fn every_layout_of_lanes_gives_right_products() {
    let routines = ["gemm", "conv", "gemm", "level3", "gemm", "listed"];
    for (turn, chip) in MODELLED_CHIPS.into_iter().enumerate() {
        let device = Profile::Chip(chip).impose(&DEVICE).unwrap();
        let scope = Scope {
            random: Some(1),
            only: Some(parse_force("matrix-tiles").unwrap()),
            ..quick_scope(&device)
        };
        let subject = routines[(turn + scope.seed as usize) % routines.len()];
        let mut groups = scope.groups();
        groups.retain(|group| group[0].routine_and_kernel() == format!("{subject} matrix-tiles"));
        let mut stream = device.stream().unwrap();
        for case in groups[turn % groups.len()].iter().take(3) {
            if let Err(failure) = case.run(&mut stream) {
                panic!("seed {}, {chip}, {}: {failure}", scope.seed, case.name);
            }
        }
    }
}

/// This device, described as a Radeon. Unless it is one, its compiler refuses the instruction.
#[test]
fn a_probe_that_does_not_build_leaves_products_to_tiles() {
    let mut info = DEVICE.info().clone();
    let is_radeon = info.architecture.starts_with("gfx11");
    (info.kind, info.nvidia_sm) = (DeviceKind::Gpu, None);
    (info.vendor, info.architecture) = ("AMD".into(), "gfx1100".into());
    let device = internals::pretend(&DEVICE, info).unwrap();
    let mut stream = device.stream().unwrap();
    let ones = stream.upload(&[f16::ONE; 64]).unwrap();
    let c = stream.zeros::<f32>(64).unwrap();
    let (a, output) = (
        ones.col_major(8, 8).unwrap(),
        c.col_major_mut(8, 8).unwrap(),
    );

    stream.gemm(1.0, a, a, 0.0, output).unwrap();
    assert_eq!(stream.download(&c).unwrap(), [8.0; 64]);
    let (key, used) = internals::control(&mut stream).last.unwrap();
    let first = internals::candidates(&device, &key)[0].kernel;
    assert_eq!(first.name, "matrix-tiles");
    assert_eq!(used.kernel == first, is_radeon);
    if is_radeon {
        return;
    }
    let wmma = FEATURES.into_iter().find(|feature| feature.name == "wmma");
    let why = internals::require(&device, wmma.unwrap()).unwrap_err();
    assert!(why.to_string().contains("lacks wmma: "), "{why}");
    internals::control(&mut stream).force(Some(Force::Kernel(first)));
    assert_eq!(
        stream.gemm(1.0, a, a, 0.0, output).unwrap_err().to_string(),
        why.to_string()
    );
}
