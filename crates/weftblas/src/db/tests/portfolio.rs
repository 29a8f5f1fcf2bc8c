use fastrand::Rng;

use super::*;
use crate::family::gemm::{MOST_MEMBERS, Member, typical};
use crate::internals::{db::choices_for, pretend};
use crate::routine::call::{Call, Draw, Flag, RandomKind};
use crate::runtime::{Device, Step};

/// A portfolio of these configurations, with estimated costs.
fn portfolio(info: &DeviceInfo, key: Key, configs: &[Config]) -> DeviceRows {
    let problem = typical(&key, key.extents()).unwrap();
    let member = |&config: &Config| (problem.estimate(info, config).unwrap(), 1e-3);
    let members: Vec<(Member, f64)> = configs.iter().map(member).collect();
    DeviceRows::of(info, vec![Row::portfolio(info, &key, &members)])
}

fn hopper() -> DeviceInfo {
    gpu("NVIDIA", "SM9.0", "NVIDIA H200")
}

/// The device that is here, taken for `info` with the store's rows.
fn device_with(store: &Store, info: &DeviceInfo) -> Device {
    let device = pretend(&Device::open_default().unwrap(), info.clone()).unwrap();
    *device.0.table.slot() = Some(Arc::new(store.table(info)));
    device
}

#[test]
fn an_own_row_comes_first_then_measured_inherited_and_built_in_portfolios() {
    let (titan, half) = (gpu("NVIDIA", "SM7.5", "TITAN RTX"), |dtype| Key {
        dtype,
        ..large()
    });
    let mut newer = portfolio(&titan, large(), &[config(2)]);
    newer.rows[0].date += 1000;
    let (_home, store) = store_of(&[
        rows(&t4(), large(), &[(0, 1.0)]),
        portfolio(&t4(), large(), &[config(1)]),
        portfolio(&t4(), gemm("TN", [4096; 3]), &[config(3)]),
        portfolio(&t4(), half(DType::F16), &[config(4)]),
        newer,
    ]);
    let near = gemm("NN", [8192; 3]);
    for (info, key, level, index) in [
        (t4(), large(), Level::Device, Some(0)),
        (t4(), near, Level::Device, Some(1)),
        (t4(), gemm("NN-odd", [8; 3]), Level::Device, Some(1)),
        (t4(), gemm("TT", [8; 3]), Level::Device, Some(3)),
        (t4(), half(DType::BF16), Level::Device, Some(4)),
        (t4(), half(DType::F64), Level::Computed, None),
        (
            gpu("NVIDIA", "SM7.5", "Quadro"),
            near,
            Level::Architecture,
            Some(2),
        ),
        (
            gpu("NVIDIA", "SM6.1", "Tesla P4"),
            near,
            Level::Vendor,
            Some(2),
        ),
        (gpu("ARM", "", "Mali-G68"), near, Level::Rule, None),
    ] {
        let won = winner(&store, &info, key);
        let stored = won.row.map(|_| won.config);
        assert_eq!(
            (won.level, stored),
            (level, index.map(config)),
            "{}: {key}",
            info.name
        );
        assert_eq!(won.predicted.is_none(), index == Some(0));
        assert!(store.table(&info).portfolio(&key).unwrap().members.len() <= MOST_MEMBERS);
    }
}

#[test]
fn a_damaged_portfolio_is_skipped_whole() {
    let damages: [fn(&mut Row); 8] = [
        |row| row.costs.clear(),
        |row| row.costs.truncate(1),
        |row| row.costs[1].retain(|name, _| name != "load"),
        |row| row.costs[1].extend([("load".into(), -1.0)]),
        |row| row.costs[1].extend([("product".into(), 1e300)]),
        |row| row.costs[1].extend([("resident".into(), 0.0)]),
        |row| row.timings[1].0 = "gone BM=1".into(),
        |row| {
            row.timings.resize(MOST_MEMBERS + 1, row.timings[0].clone());
            row.costs.resize(MOST_MEMBERS + 1, row.costs[0].clone());
        },
    ];
    for (place, damage) in damages.into_iter().enumerate() {
        let mut newer = portfolio(&t4(), large(), &[config(1), config(2)]);
        newer.rows[0].date += 1000;
        damage(&mut newer.rows[0]);
        assert!(newer.rows[0].problem().is_some(), "{place}");
        let (_home, store) = store_of(&[portfolio(&t4(), large(), &[config(0)]), newer]);
        assert_eq!(winner(&store, &t4(), large()).config, config(0), "{place}");
    }
}

#[test]
fn a_call_gets_what_look_up_names_whatever_was_called_before() {
    let (info, key) = (hopper(), key_of("gemm", DType::F16, "NN", &[4096; 3]));
    let small = key
        .family
        .defaults(&info, &key_of("gemm", DType::F16, "NN", &[64; 3]));
    let mma = small
        .iter()
        .find(|config| config.kernel.name == "mma")
        .unwrap();
    // No default offers it, and only it can take a list.
    let mma = adapt::nearest(&info, &key, mma, &[("FILL", 8), ("EMIT", 2)]).unwrap();
    let mixed = [key.family.defaults(&info, &key)[0], mma];
    let (_home, store) = store_of(&[
        portfolio(&info, key, &mixed),
        rows(&info, gemm("NN", [512; 3]), &[(0, 1.0)]),
    ]);
    let (device, table) = (device_with(&store, &info), store.table(&info));

    let mut calls: Vec<Call> = [
        "f16 NN 64 64 64, batch 2",
        "f32 NN 500 500 500",
        "f16 NN 64 64 4000000",
    ]
    .map(|text| format!("gemm {text}").parse().unwrap())
    .into();
    calls.push(calls[0].with(Flag::Listed, true));
    for call in Draw::new(RandomKind::Gemm).calls(1, 60).unwrap() {
        let alike = [Flag::Update, Flag::Unaligned, Flag::Padded].map(|flag| call.with(flag, true));
        calls.extend(alike.into_iter().chain([call]));
    }
    let what_runs = |step: &Step| {
        let launches = step.launches.iter();
        (
            step.config,
            Vec::from_iter(launches.map(|launch| (launch.groups, launch.bytes.clone()))),
        )
    };
    let mut stream = device.stream().unwrap();
    let mut alone = Vec::from_iter(calls.iter().map(|call| {
        stream.control.force(None);
        let step = call.plan(&mut stream).unwrap().pop().unwrap();
        let choices = choices_for(&table, &step);
        let named = choices
            .iter()
            .position(|choice| choice.passed_over.is_none());
        assert_eq!(
            named.map(|place| choices[place].config),
            Some(step.config),
            "{call}"
        );
        assert!(
            named == Some(0) || call.has(Flag::Listed) || call.sizes[2] > 1 << 20,
            "{call}"
        );
        (call, what_runs(&step))
    }));
    assert_eq!(alone[1].1.0, config(0));
    for seed in 0..3 {
        for (call, expected) in &alone {
            let step = call.plan(&mut stream).unwrap().pop().unwrap();
            assert!(what_runs(&step) == *expected, "{call}");
        }
        Rng::with_seed(seed).shuffle(&mut alone);
    }
}

#[test]
fn a_member_whose_probe_fails_gives_way() {
    let real = Device::open_default().unwrap();
    let mut info = real.info().clone();
    // Inline PTX is then accepted, but only NVIDIA's compiler takes it.
    (info.kind, info.nvidia_sm) = (weftblas_cl::DeviceKind::Gpu, Some(80));
    let key = gemm("NN", [16; 3]);
    let member = key.family.defaults(&info, &key)[0];
    assert!(key.family.needs(&info, &key, &member).is_some());
    let (_home, store) = store_of(&[portfolio(&info, key, &[member])]);
    let mut stream = device_with(&store, &info).stream().unwrap();
    let (a, c) = (
        stream.upload(&[2.0f32; 256]).unwrap(),
        stream.zeros::<f32>(256).unwrap(),
    );
    let (a, out) = (
        a.col_major(16, 16).unwrap(),
        c.col_major_mut(16, 16).unwrap(),
    );
    stream.gemm(1.0, a, a, 0.0, out).unwrap();
    assert_eq!(stream.download(&c).unwrap(), [64.0; 256]);
    let ran = stream.control.last.unwrap().1;
    assert_eq!(ran == member, real.info().nvidia_sm >= Some(80));
}

#[test]
fn a_portfolio_of_tiles_that_was_measured_here_outranks_unmeasured_matrix_units() {
    let key = key_of("gemm", DType::F16, "NN", &[4096; 3]);
    let [own, sister] = ["RX 7900", "RX 7800"].map(|name| gpu("AMD", "gfx1100", name));
    let (_home, store) = store_of(&[portfolio(&own, key, &[config(0)])]);
    assert_eq!(winner(&store, &own, key).config, config(0));
    assert_eq!(
        winner(&store, &sister, key).config.kernel.name,
        "matrix-tiles"
    );
}
