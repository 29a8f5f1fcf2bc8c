//! What happens when a device cannot do what its description promises.

use weftblas::internals::{self, FEATURES};
use weftblas::{DeviceKind, ErrorKind, f16};

use crate::DEVICE;

/// This device, described as a Hopper card. Unless it is one, its compiler refuses every probe.
#[test]
fn failed_probes_fall_back_to_the_portable_loop() {
    let mut info = DEVICE.info().clone();
    let is_nvidia = info.nvidia_sm.is_some();
    if !is_nvidia {
        (info.kind, info.nvidia_sm) = (DeviceKind::Gpu, Some(90));
        info.vendor = "NVIDIA Corporation".into();
    }
    let device = internals::pretend(&DEVICE, info).unwrap();
    let mut stream = device.stream().unwrap();
    let (ones, c) = (
        stream.upload(&[f16::ONE; 64]).unwrap(),
        stream.zeros::<f32>(64).unwrap(),
    );
    let (a, output) = (
        ones.col_major(8, 8).unwrap(),
        c.col_major_mut(8, 8).unwrap(),
    );

    stream.gemm(1.0, a, a, 0.0, output).unwrap();
    assert_eq!(stream.download(&c).unwrap(), [8.0; 64]);
    if is_nvidia {
        return;
    }
    let (key, used) = internals::control(&mut stream).last.unwrap();
    let first = internals::candidates(&device, &key)[0].kernel.name;
    assert!(["wgmma", "mma"].contains(&first), "{first}");
    assert_eq!(used.kernel.name, "tiles");
    assert!(internals::require(&device, FEATURES[1]).is_err());

    stream.force_kernel(Some("wgmma")).unwrap();
    let refusal = stream.gemm(2.0, a, a, 0.0, output).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
    assert!(refusal.to_string().contains("lacks wgmma"), "{refusal}");
    assert_eq!(stream.download(&c).unwrap(), [8.0; 64]);
}

/// With 4 MiB of scratch memory, the operands are packed in several blocks each.
#[test]
fn packing_stays_within_a_small_scratch_memory() {
    const SIDE: usize = 601;
    const DEPTH: usize = 701;
    let mut info = DEVICE.info().clone();
    info.global_memory = 64 << 20;
    let mut stream = internals::pretend(&DEVICE, info).unwrap().stream().unwrap();
    let packing = "tiles BM=32 BN=16 BK=4 TM=4 TN=4 ORDER=0 PACK=2 FILL=2";
    let config = internals::Config::parse(internals::family("gemm").unwrap(), packing).unwrap();
    internals::control(&mut stream).force(Some(internals::Force::Config(config)));

    // Row i is (i % 13) times one pattern, so A·Aᵀ is known exactly.
    let pattern = |k: usize| (k % 3) as f32 - 1.0;
    let rows: Vec<f32> = (0..SIDE * DEPTH)
        .map(|index| (index / DEPTH % 13) as f32 * pattern(index % DEPTH))
        .collect();
    let square_sum: f32 = (0..DEPTH).map(|k| pattern(k).powi(2)).sum();
    let (a, c) = (
        stream.upload(&rows).unwrap(),
        stream.zeros::<f32>(SIDE * SIDE).unwrap(),
    );
    let (a, output) = (
        a.row_major(SIDE, DEPTH).unwrap(),
        c.col_major_mut(SIDE, SIDE).unwrap(),
    );

    stream.gemm(1.0, a, a.transpose(), 0.0, output).unwrap();
    let lower = output
        .triangular(weftblas::Triangle::Lower)
        .unwrap()
        .symmetric();
    stream.syrk(1.0, a, 1.0, lower).unwrap();

    for (index, got) in stream.download(&c).unwrap().into_iter().enumerate() {
        let (i, j) = (index % SIDE, index / SIDE);
        let products = if i >= j { 2 } else { 1 };
        assert_eq!(
            got,
            (products * (i % 13) * (j % 13)) as f32 * square_sum,
            "at {i}, {j}"
        );
    }
    assert!(stream.scratch_bytes() <= 4 << 20);
}
