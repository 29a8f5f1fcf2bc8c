//! Machines with several devices, and with old ones.

use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use weftblas::{Device, ErrorKind};
use weftblas_cl::{Context, DeviceId};

use crate::driver::with_driver;
use crate::process::{LOADER, interposed, library};

const RADEON_780M: &str = "Radeon 780M,Advanced Micro Devices,2.0,2.0,1,32,12";
const UHD: &str = "UHD 770,Intel(R) Corporation,3.0,1.2,1,58,32";
const ARC: &str = "Arc A380,Intel(R) Corporation,3.0,1.2,0,6,128";
const RTX: &str = "RTX 4060,NVIDIA Corporation,3.0,1.2,0,8,24";

fn weft(arguments: &str, prepare: impl FnOnce(&mut Command)) -> Result<String, String> {
    let home = tempfile::tempdir().unwrap();
    let mut command = interposed(env!("CARGO_BIN_EXE_weft-under-test"), home.path());
    prepare(command.args(arguments.split(' ')).env_remove("WEFT_DEVICE"));
    let output = command.output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

fn with_devices(arguments: &str, devices: &[&str]) -> Result<String, String> {
    weft(arguments, |command| {
        command.env("FAULTS_DEVICES", devices.join(";"));
    })
}

/// The names of the devices for which `weft devices` sets this flag.
fn flagged(flag: &str, devices: &[&str]) -> Vec<String> {
    let listing: Value =
        serde_json::from_str(&with_devices("devices --json", devices).unwrap()).unwrap();
    let listed = listing["devices"].as_array().unwrap();
    assert_eq!(listed.len(), devices.len());
    let flagged = listed.iter().filter(|device| device[flag] == true);
    Vec::from_iter(flagged.map(|device| device["name"].as_str().unwrap().to_owned()))
}

#[test]
fn the_default_has_the_most_memory_of_its_own() {
    assert_eq!(flagged("selected", &[RADEON_780M, ARC]), ["Arc A380"]);
    assert_eq!(flagged("selected", &[UHD, ARC, RTX]), ["RTX 4060"]);
}

#[test]
fn an_old_device_is_listed_and_never_used() {
    let devices = [
        "Tesla C1060,NVIDIA Corporation,1.0,1.0,0,40,30",
        "GTX 580,NVIDIA Corporation,1.1,1.1,0,40,16",
        "Odd,Nobody,1.2,1.1,0,40,16",
        UHD,
    ];
    let old = ["Tesla C1060", "GTX 580", "Odd"];
    assert_eq!(flagged("too_old", &devices), old);
    assert_eq!(flagged("selected", &devices), ["UHD 770"]);
    assert_eq!(flagged("selected", &devices[..3]), [""; 0]);
    let words = "GTX 580 is too old: it has only OpenCL 1.1";
    assert!(with_devices("devices", &devices).unwrap().contains(words));
    for refusal in [
        with_devices("check --device 1", &devices),
        with_devices("tune --device gtx", &devices),
        with_devices("bench", &devices[1..2]),
    ] {
        assert!(refusal.unwrap_err().contains(words));
    }
}

#[test]
fn a_context_of_an_old_driver_is_refused() {
    with_driver(&["FAULTS_VERSION=OpenCL 1.1 Mesa 22.3.6"], || {
        let error = Device::open_default().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert!(error.to_string().contains("its driver has only OpenCL 1.1"));
        let context = Context::new(DeviceId::all().unwrap()[0]).unwrap();
        // SAFETY: the context is live.
        let wrapped = unsafe { Device::from_raw(context.as_raw(), context.device().as_raw()) };
        assert_eq!(wrapped.unwrap_err().kind(), ErrorKind::Unsupported);
    });
}

#[test]
fn an_old_loader_lists_its_devices_as_too_old() {
    // A copy of the loader in which one function of OpenCL 1.2 has lost its name.
    let (mut bytes, name) = (fs::read(library()).unwrap(), b"clEnqueueFillBuffer\0");
    let at = bytes.windows(name.len()).position(|window| window == name);
    bytes[at.unwrap()] = b'_';
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(folder.path().join(LOADER), bytes).unwrap();
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [folder.path().into()].into_iter();
    let folders = env::join_paths(folders.chain(env::split_paths(&others))).unwrap();
    let old = |command: &mut Command| {
        command.env("LD_LIBRARY_PATH", &folders);
    };
    let words = "is too old: the system's OpenCL loader lacks OpenCL 1.2";
    assert!(weft("devices", old).unwrap().contains(words));
    assert!(weft("check", old).unwrap_err().contains(words));
}
