use std::fs;

use serde_json::json;
use weftblas_fuzz::fuzz;

use super::clblast::{tuner_file, xgemm};
use super::*;
use crate::family::FAMILIES;

/// Each family's first key of middling size.
fn keys() -> impl Iterator<Item = Key> {
    (FAMILIES.iter()).map(|&family| Key::new(family, DType::F32, 0, &[512, 512]))
}

/// Rows that were read survive writing, and calls on their device get configurations that fit.
fn check(devices: Vec<DeviceRows>) {
    assert_eq!(
        parse(to_text(&devices).as_bytes()).unwrap().len(),
        devices.len()
    );
    let merged = merge(devices.clone());
    assert_eq!(merge(merged.clone()), merged);
    let ranked = groups::rank(devices);
    for (device, entries) in ranked.devices {
        let info = describe(&device);
        let entries = entries
            .into_iter()
            .map(|entry| (Level::Device, entry.newest_that_fits(&info)));
        let table = Table {
            entries: entries.collect(),
            info: info.clone(),
            namesakes: Vec::new(),
            problems: Vec::new(),
        };
        let rows = merged.iter().flat_map(|device| &device.rows);
        for (key, _) in rows.flat_map(Row::resolve) {
            let fits = |config| key.family.accepts(&info, &key, config);
            assert!(table.seeds(&key).iter().all(fits));
        }
    }
}

#[test]
fn fuzz_tuning_files() {
    let files = keys().flat_map(|key| {
        let info = gpu("NVIDIA", "SM9.0", "H100");
        let timings = Vec::from_iter(key.family.defaults(&info, &key).into_iter().zip([1.0, 2.0]));
        let rows = [1, 2].map(|date| Row {
            date,
            ..Row::measured(&info, &key, &timings)
        });
        (!timings.is_empty()).then(|| to_text(&[DeviceRows::of(&info, rows.into())]))
    });
    fuzz(2000, &Vec::from_iter(files), |bytes| {
        parse(bytes).into_iter().for_each(check)
    });
}

#[test]
fn fuzz_clblast_files() {
    let files = [
        xgemm(1.0, 32),
        tuner_file(
            "XgemmDirectTN",
            1.0,
            json!({"WGD": 32, "MDIMCD": 8, "NDIMCD": 8}),
        ),
        tuner_file("Xgemv", 1.0, json!({"WGS1": 64, "WPT1": 2})),
        tuner_file("XgemvFast", 1.0, json!({"VW2": 2, "WGS2": 64, "WPT2": 4})),
        tuner_file(
            "XgemvFastRot",
            1.0,
            json!({"VW3": 8, "WGS3": 64, "WPT3": 16}),
        ),
    ];
    fuzz(600, &files.map(|file| file.to_string()), |bytes| {
        is_clblast(bytes);
        if let Ok(Some(rows)) = from_clblast(bytes) {
            assert!(rows.rows[0].resolve().is_ok());
            check(vec![rows]);
        }
    });
}

#[test]
fn fuzz_the_index() {
    let sister = gpu("NVIDIA", "SM7.5", "TITAN RTX");
    let (_home, store) = store_of(&[
        rows(&t4(), large(), &[(0, 1.0)]),
        rows(&sister, large(), &[(1, 1.0)]),
    ]);
    let intact = format!("{:?}", store.table(&t4()));
    let mut files = fs::read_dir(store.cache_dir().unwrap()).unwrap();
    let path = files.next().unwrap().unwrap().path();
    fuzz(400, &[fs::read(&path).unwrap()], |bytes| {
        fs::write(&path, bytes).unwrap();
        assert_eq!(format!("{:?}", store.table(&t4())), intact);
    });
}

#[test]
fn fuzz_configurations() {
    let infos = [
        gpu("NVIDIA", "SM9.0", "H100"),
        describe(&named("CPU", "", "", "")),
    ];
    let proposals = keys().flat_map(|key| {
        infos
            .iter()
            .flat_map(move |info| key.family.proposals(info, &key))
    });
    let texts = Vec::from_iter(proposals.map(|config| config.to_string()));
    fuzz(3000, &texts, |bytes| {
        for key in keys() {
            if let Ok(config) = Config::parse(key.family, &String::from_utf8_lossy(bytes)) {
                assert_eq!(
                    Config::parse(key.family, &config.to_string()).unwrap(),
                    config
                );
                infos
                    .iter()
                    .for_each(|info| _ = key.family.accepts(info, &key, &config));
            }
        }
    });
}
