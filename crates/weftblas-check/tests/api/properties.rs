//! A seeded sample of `weft check`. `WEFT_TEST_SEED` draws another.

use weftblas::Device;
use weftblas_check::{Failure, Profile, Scope};

use crate::DEVICE;

pub fn quick_scope(device: &Device) -> Scope {
    let seed = std::env::var("WEFT_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    Scope {
        quick: true,
        ..Scope::new(device, seed)
    }
}

/// A factorisation needs many programs, so all keep to one type and share them. PoCL is slow to
/// compile a GPU's panel kernels, which `scripts/compilers --ci` runs on the simulator.
fn is_cheap(subject: &str) -> bool {
    match subject.split(' ').collect::<Vec<_>>()[..] {
        [
            "potrf" | "getrf" | "geqrf" | "gels" | "gesv-refined" | "syevd" | "gesdd" | "gelsd",
            kernel,
            dtype,
        ] => dtype == "f64" && (kernel == "tuned" || kernel.starts_with("cpu-")),
        _ => true,
    }
}

/// Runs `count` groups for each routine and kernel.
fn check_sample(scope: &Scope, count: usize, wanted: impl Fn(&str) -> bool) {
    let mut groups = scope.groups();
    groups.retain(|group| wanted(&group[0].subject) && is_cheap(&group[0].subject));
    let groups = scope.sample(groups, count);
    assert!(!groups.is_empty());
    let mut stream = scope.device.stream().unwrap();
    for kernel in groups.chunk_by(|a, b| a[0].routine_and_kernel() == b[0].routine_and_kernel()) {
        let mut passed = 0;
        for case in kernel.iter().flatten() {
            match case.run(&mut stream) {
                Ok(()) => passed += 1,
                Err(Failure::Declined(_)) => {}
                Err(failure) => panic!("seed {}, {}: {failure}", scope.seed, case.name),
            }
        }
        assert!(passed > 0, "{} declined every case", kernel[0][0].subject);
    }
}

#[test]
fn configurations_drawn_from_each_kernels_whole_space() {
    let scope = Scope {
        random: Some(1),
        ..quick_scope(&DEVICE)
    };
    // These share most of their code with plain GEMM.
    let is_derived = |subject: &str| {
        ["level3 ", "listed ", "conv ", "grouped", "emulated "]
            .iter()
            .any(|name| subject.starts_with(name))
    };
    check_sample(&scope, 2, |subject| !is_derived(subject));
    // Hopper's tensor copies decline every list, and groups that are not aligned.
    let may_decline = |subject: &str| {
        subject.starts_with("listed wgmma") || subject.starts_with("grouped-rows wgmma")
    };
    check_sample(&scope, 1, |subject| {
        is_derived(subject) && !may_decline(subject)
    });
}

fn is_array_routine(subject: &str) -> bool {
    let routine = subject.split(' ').next().unwrap();
    ["elementwise", "fold", "scan", "softmax", "sort", "gather"].contains(&routine)
}

/// The Python package's tests have their form for a CPU.
#[test]
fn array_routines_within_a_phones_limits() {
    let phone = Profile::Phone.impose(&DEVICE).unwrap();
    // These three differ most on a GPU.
    check_sample(&quick_scope(&phone), 1, |subject| {
        ["elementwise ", "fold ", "softmax "]
            .iter()
            .any(|name| subject.starts_with(name))
    });
}

#[test]
fn the_devices_own_choices() {
    check_sample(&quick_scope(&DEVICE), 1, |subject| {
        subject.contains(" tuned ") && !is_array_routine(subject)
    });
}

#[test]
fn portable_half_precision_within_a_phones_limits() {
    let phone = Profile::Phone.impose(&DEVICE).unwrap();
    for dtype in ["f16", "bf16"] {
        check_sample(&quick_scope(&phone), 1, |subject| {
            subject == format!("gemm tiles {dtype}")
        });
    }
}
