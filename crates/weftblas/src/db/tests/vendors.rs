use super::adapt::value_of;
use super::*;

/// Vendor, name, compute units, work-group size, KiB of local memory, and the most bytes of sums
/// that a work-item should hold.
const DEVICES: &[(&str, &str, u32, usize, u64, u32)] = &[
    (
        "Advanced Micro Devices, Inc.",
        "AMD Radeon RX 6800 XT",
        36,
        256,
        64,
        128,
    ),
    (
        "Intel(R) Corporation",
        "Intel(R) UHD Graphics 620",
        24,
        256,
        64,
        128,
    ),
    ("Apple", "Apple M1", 8, 256, 32, 64),
    ("ARM", "Mali-G68 MC4 r1p1", 4, 512, 32, 64),
    ("QUALCOMM", "QUALCOMM Adreno(TM)", 2, 1024, 32, 128),
    ("QUALCOMM", "an old phone", 1, 64, 8, 128),
    ("ARM", "a set-top box", 1, 32, 8, 64),
];

#[test]
fn unmeasured_devices_start_within_their_limits() {
    let (_home, store) = store_of(&[rows(&t4(), large(), &[(0, 1.0)])]);
    for &(vendor, name, units, group_size, local_kib, sum_bytes) in DEVICES {
        let mut info = gpu(vendor, "", name);
        (info.compute_units, info.max_group_size, info.local_memory) =
            (units, group_size, local_kib << 10);
        for &dtype in DType::ALL {
            let size = dtype.accumulator().size() as u32;
            for shape in [[4096; 3], [4096, 8, 4096], [8; 3]] {
                let key = key_of("gemm", dtype, "NN", &shape);
                let won = winner(&store, &info, key);
                let context = format!("{name}: {key}: {}", won.config);
                let [bm, bn, bk, tm, tn] =
                    ["BM", "BN", "BK", "TM", "TN"].map(|name| value_of(&won.config, name).unwrap());
                assert_eq!(won.level, Level::Rule, "{context}");
                let threads = (bm / tm * bn / tn) as usize;
                assert!(threads <= group_size, "{context}");
                assert!(
                    u64::from(2 * bk * (bm + bn) * size) <= info.local_memory,
                    "{context}"
                );
                if group_size > 64 {
                    assert!(tm * tn * size <= sum_bytes, "{context}");
                    assert!(threads >= 64 || shape != [4096; 3], "{context}");
                    assert!(bn <= 32 || shape != [4096, 8, 4096], "{context}");
                }
            }
            for class in ["N", "T"] {
                let won = winner(&store, &info, key_of("gemv", dtype, class, &[4096, 4096]));
                assert_eq!(won.level, Level::Rule, "{name}");
                assert!(
                    value_of(&won.config, "THREADS").unwrap() as usize <= group_size.min(256),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn matrix_units_come_first_where_a_chip_has_them_and_tiles_follows() {
    use DType::{BF16, F16, F32, F64};
    let (_home, store) = store_of(&[]);
    let chips: &[(&str, &str, &str, &[DType])] = &[
        ("AMD", "gfx1030", "", &[]),
        ("AMD", "gfx1100", "", &[F16, BF16]),
        ("AMD", "gfx1201", "", &[F16, BF16]),
        ("AMD", "gfx90a:sramecc+:xnack-", "", &[F16, BF16, F32, F64]),
        ("AMD", "gfx942", "", &[F16, BF16, F32, F64]),
        ("Intel", "tgllp", "", &[]),
        ("Intel", "dg2", "", &[F16, BF16]),
        ("Intel", "pvc", "", &[F16, BF16]),
        ("NVIDIA", "SM7.0", "Tesla V100", &[]),
        ("NVIDIA", "SM7.5", "Tesla T4", &[F16]),
        ("NVIDIA", "SM7.5", "NVIDIA T1000 8GB", &[]),
        ("NVIDIA", "SM7.5", "NVIDIA GeForce GTX 1660 Ti", &[]),
        ("NVIDIA", "SM8.6", "", &[]),
    ];
    for &(vendor, architecture, name, types) in chips {
        let info = gpu(vendor, architecture, name);
        let table = store.table(&info);
        for &dtype in DType::ALL {
            for (family, class) in [("gemm", "NN"), ("gemm", "TT-odd"), ("conv", "NN")] {
                let key = key_of(family, dtype, class, &[4096; 3]);
                let context = format!("{architecture} {name}: {key}");
                let candidates = table.candidates(&key);
                let members = table.portfolio(&key).unwrap().members;
                for config in members
                    .iter()
                    .map(|member| member.config)
                    .chain([candidates[0]])
                {
                    let is_used = config.kernel.name == "matrix-tiles";
                    assert_eq!(is_used, types.contains(&dtype), "{context}: {config}");
                }
                assert_eq!(candidates.last().unwrap().kernel.name, "tiles", "{context}");
                // Each instruction's probe is a configuration that the chip takes.
                if let Some(feature) = key
                    .family
                    .needs(&info, &key, &candidates[0])
                    .filter(|_| types.contains(&dtype))
                {
                    let crate::family::Probe::Product(probe, dtype) = feature.probe else {
                        continue;
                    };
                    let key = key_of("gemm", dtype, "TN", &[24; 3]);
                    let probe = probe().unwrap();
                    assert!(
                        (feature.is_expected_on)(&info) && key.family.accepts(&info, &key, &probe),
                        "{context}"
                    );
                }
            }
        }
    }
}
