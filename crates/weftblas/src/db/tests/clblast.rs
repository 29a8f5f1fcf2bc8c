use serde_json::{Value, json};

use super::adapt::value_of;
use super::*;

pub(super) fn tuner_file(kernel: &str, time: f64, parameters: Value) -> Value {
    json!({
        "kernel_family": "any", "precision": "32", "arg_m": "1024", "arg_n": "1024", "arg_k": "1024",
        "clblast_device_type": "GPU", "clblast_device_vendor": "NVIDIA",
        "clblast_device_architecture": "SM7.5", "clblast_device_name": "Tesla T4",
        "results": [
            {"kernel": kernel, "time": 99.0, "parameters": {}},
            {"kernel": kernel, "time": time, "parameters": parameters},
        ],
    })
}

pub(super) fn xgemm(time: f64, side: u32) -> Value {
    tuner_file(
        "Xgemm",
        time,
        json!({"MWG": side, "NWG": 64, "KWG": 16, "MDIMC": 16, "NDIMC": 8}),
    )
}

fn import(file: &Value) -> crate::Result<Option<DeviceRows>> {
    from_clblast(file.to_string().as_bytes())
}

#[test]
fn the_fastest_trial_becomes_that_devices_starting_point() {
    let rot = tuner_file(
        "XgemvFastRot",
        1.0,
        json!({"VW3": 8, "WGS3": 64, "WPT3": 16}),
    );
    let imported =
        [xgemm(2.0, 128), xgemm(1.0, 32), rot].map(|file| import(&file).unwrap().unwrap());
    let (_home, store) = store_of(&imported);

    let won = winner(&store, &t4(), large());
    assert_eq!(won.level, Level::StartingPoint);
    assert_eq!(
        ["BM", "BN", "BK", "TM", "TN"].map(|name| value_of(&won.config, name).unwrap()),
        [32, 64, 16, 2, 8]
    );
    let won = winner(
        &store,
        &t4(),
        key_of("gemv", DType::F32, "T", &[8192, 8192]),
    );
    // Our vectors stop at 16 bytes.
    assert_eq!(
        ["THREADS", "VW"].map(|name| value_of(&won.config, name).unwrap()),
        [64, 4]
    );
    assert_eq!(won.level, Level::StartingPoint);

    // It has not run, so it is no group's default, and any measurement beats it.
    let sister = gpu("NVIDIA", "SM7.5", "TITAN RTX");
    assert_eq!(winner(&store, &sister, large()).level, Level::Computed);
    store.add(&[rows(&sister, large(), &[(0, 1.0)])]).unwrap();
    assert_eq!(winner(&store, &t4(), large()).level, Level::Architecture);
}

#[test]
fn impossible_values_become_the_nearest_that_fit() {
    let (key, timings) = import(&xgemm(1.0, u32::MAX)).unwrap().unwrap().rows[0]
        .resolve()
        .unwrap();
    assert!(key.family.accepts(&t4(), &key, &timings[0].0));
}

#[test]
fn other_kernels_are_passed_over_and_damage_is_named() {
    assert_eq!(
        import(&tuner_file("CopyMatrixFast", 1.0, json!({}))).unwrap(),
        None
    );
    assert!(
        import(&xgemm(1.0, 0))
            .unwrap_err()
            .to_string()
            .contains("MWG")
    );
    for (field, value) in [
        ("precision", json!("8")),
        ("arg_m", json!("-1")),
        ("results", json!([])),
    ] {
        let mut file = xgemm(1.0, 64);
        file[field] = value;
        assert!(import(&file).unwrap_err().to_string().contains(field));
    }
}
