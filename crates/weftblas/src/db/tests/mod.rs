mod clblast;
mod files;
mod fuzz;
mod lookup;
mod names;
mod portfolio;
mod vendors;

use tempfile::TempDir;

use super::*;
use crate::family::{Config, Key, family};
use crate::types::DType;

fn named(kind: &str, vendor: &str, architecture: &str, name: &str) -> DeviceName {
    DeviceName {
        kind: kind.into(),
        vendor: vendor.into(),
        architecture: architecture.into(),
        name: name.into(),
    }
}

fn gpu(vendor: &str, architecture: &str, name: &str) -> DeviceInfo {
    let mut info = describe(&named("GPU", vendor, architecture, name));
    info.driver = "1.0".into();
    info
}

fn t4() -> DeviceInfo {
    gpu("NVIDIA Corporation", "SM7.5", "Tesla T4")
}

fn key_of(name: &str, dtype: DType, class: &str, shape: &[usize]) -> Key {
    let family = family(name).unwrap();
    let class = family
        .classes()
        .iter()
        .position(|listed| *listed == class)
        .unwrap();
    Key::new(family, dtype, class as u8, shape)
}

fn gemm(class: &str, shape: [usize; 3]) -> Key {
    key_of("gemm", DType::F32, class, &shape)
}

fn large() -> Key {
    gemm("NN", [4096; 3])
}

/// One of five configurations that fit any GPU, and that no default or rule gives.
fn config(index: usize) -> Config {
    let key = gemm("NN", [1; 3]);
    let info = gpu("", "", "");
    let wishes = [
        ("BM", 64),
        ("BN", 16),
        ("BK", 4),
        ("TM", 2),
        ("TN", 4),
        ("FILL", [1, 2, 3, 4, 6][index]),
    ];
    adapt::nearest(
        &info,
        &key,
        &adapt::default_with(&info, &key, &wishes).unwrap(),
        &wishes,
    )
    .unwrap()
}

/// A row of [`config`]s by their indices, with their times.
fn rows(info: &DeviceInfo, key: Key, timings: &[(usize, f64)]) -> DeviceRows {
    let timings: Vec<_> = timings
        .iter()
        .map(|&(index, time)| (config(index), time))
        .collect();
    DeviceRows::of(info, vec![Row::measured(info, &key, &timings)])
}

fn store_of(devices: &[DeviceRows]) -> (TempDir, Store) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::at(home.path()).without_shipped();
    store.add(devices).unwrap();
    (home, store)
}

fn winner(store: &Store, info: &DeviceInfo, key: Key) -> Choice {
    let table = store.table(info);
    let winner = table
        .choices(&key)
        .into_iter()
        .find(|choice| choice.passed_over.is_none())
        .unwrap();
    assert_eq!(winner.config, table.candidates(&key)[0]);
    winner
}
