use rustc_hash::{FxHashMap, FxHashSet};

use super::census::Surveyor;
use super::*;
use crate::db::{DeviceName, describe};
use crate::family::plan::ProgramSpec;
use crate::routine::call::{Draw, Flag, RandomKind};

fn hopper() -> Device {
    let mut info = describe(&DeviceName {
        kind: "GPU".into(),
        vendor: "NVIDIA Corporation".into(),
        architecture: "SM9.0".into(),
        name: "NVIDIA H200".into(),
    });
    (info.compute_units, info.global_memory, info.max_allocation) = (132, 140 << 30, 35 << 30);
    crate::internals::pretend(&Device::open_default().unwrap(), info).unwrap()
}

/// Every probe is taken to pass.
fn requests(device: &Device, warm: &Warm) -> Vec<(ProgramSpec, Request)> {
    let mut census = Census::new(device).unwrap();
    census.surveyor.stream.control.probing = true;
    warm.census(census).unwrap().requests()
}

fn planned(device: &Device, calls: &[Call]) -> FxHashMap<ProgramSpec, Call> {
    let mut stream = device.stream().unwrap();
    let mut programs = FxHashMap::default();
    for call in calls {
        let steps = call.plan(&mut stream).unwrap().into_iter();
        programs.extend(
            steps
                .flat_map(|step| step.launches)
                .map(|launch| (launch.program, *call)),
        );
    }
    programs
}

/// Calls of every scale, some moved off their alignment and some with one row or column.
fn random_calls(dtype: DType, kinds: &[RandomKind]) -> Vec<Call> {
    let mut rng = fastrand::Rng::with_seed(15);
    let draw = |index: usize| {
        let draw = Draw {
            dtype: Some(dtype),
            scale: [1.0, 0.2, 0.02][rng.usize(..3)],
            ..Draw::new(kinds[index % kinds.len()])
        };
        let mut call = draw.call(&mut rng).unwrap();
        if rng.u8(..8) == 0 {
            call.sizes[rng.usize(..2)] = 1;
        }
        match rng.u8(..6) {
            0 => call.with(Flag::Padded, true),
            1 => call.with(Flag::Unaligned, true),
            _ => call,
        }
    };
    (0..1500).map(draw).collect()
}

fn assert_covers(device: &Device, warm: &Warm, calls: &[Call]) -> Vec<(ProgramSpec, Request)> {
    let requests = requests(device, warm);
    let warmed = FxHashSet::from_iter(requests.iter().map(|(spec, _)| spec));
    let needed = planned(device, calls);
    let missing = needed.iter().filter(|(spec, _)| !warmed.contains(spec));
    let missing =
        Vec::from_iter(missing.map(|(spec, call)| format!("{} for {call}", spec.source.entry)));
    assert!(!needed.is_empty() && missing.is_empty(), "{missing:#?}");
    requests
}

const PRODUCTS: [RandomKind; 3] = [RandomKind::Gemm, RandomKind::Batch, RandomKind::Gemv];

#[test]
fn no_product_on_hopper_needs_another_program() {
    let device = hopper();
    let warm = Warm::new().dtype(DType::F16);
    let calls = random_calls(DType::F16, &PRODUCTS);
    let requests = assert_covers(&device, &warm, &calls);
    assert!(
        requests
            .iter()
            .any(|(spec, _)| spec.source.entry == "gemm_wgmma")
    );
    for (spec, request) in requests.iter().step_by(23) {
        let sent: Request = serde_json::from_str(&serde_json::to_string(request).unwrap()).unwrap();
        let mut builder = Surveyor::new(&device).unwrap();
        builder.stream.control.probing = true;
        assert!(sent.find(&mut builder).unwrap() == *spec, "{request}");
    }
}

#[test]
fn no_call_on_this_device_needs_another_program() {
    let routines = ["gemm", "syrk", "trsm", "trmm", "symm"];
    let warm = routines.into_iter().fold(Warm::new(), Warm::routine);
    let calls = random_calls(DType::F32, &[&PRODUCTS[..], &[RandomKind::Level3]].concat());
    assert_covers(&Device::open_default().unwrap(), &warm, &calls);
}

#[test]
fn options_and_single_calls_get_only_what_is_asked() {
    let (device, text) = (hopper(), "gemm bf16 TN 1536 768 3072, bias, gelu");
    let calls = [text.parse().unwrap()];
    let requests = assert_covers(&device, &Warm::new().call(text), &calls);
    assert_eq!(requests.len(), planned(&device, &calls).len());

    let (device, calls) = (
        Device::open_default().unwrap(),
        ["gemm f32 TN 90 80 70, bias, gelu".parse().unwrap()],
    );
    let fused = assert_covers(&device, &Warm::new().with("bias gelu"), &calls);
    assert!(self::requests(&device, &Warm::new()).len() < fused.len());
}

#[test]
fn threads_build_and_mistakes_are_explained() {
    let device = Device::open_default().unwrap();
    let warmed = Warm::new()
        .call("dot f32 100")
        .call("scal f32 100")
        .run(&device)
        .unwrap();
    assert!(warmed.programs >= 2);
    for (warm, cause) in [
        (Warm::new().routine("gemx"), "the routine must be one of"),
        (Warm::new().with("frob"), "\"frob\" is no option"),
        (
            Warm::new().routine("dot").with("bias"),
            "dot has no option `bias`",
        ),
        (Warm::new().call("gemm f32 NN 1 1"), "k is missing"),
    ] {
        let error = warm.run(&device).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
