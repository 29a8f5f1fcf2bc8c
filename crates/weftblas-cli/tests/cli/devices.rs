use std::fs;
use std::process::Command;

use tempfile::tempdir;

use crate::{fails, json, succeeds, weft};

#[test]
fn the_selected_device_has_the_portable_path() {
    let listing = json(&mut weft("devices"));
    let mut devices = listing["devices"].as_array().unwrap().iter();
    let device = devices.find(|device| device["selected"] == true).unwrap();
    let mut paths = device["paths"].as_array().unwrap().iter();
    assert_eq!(
        paths.find(|path| path["kernel"] == "tiles").unwrap()["types"][0],
        "f16"
    );
    let marked = format!(
        "* {}: {}",
        device["index"],
        device["name"].as_str().unwrap()
    );
    assert!(succeeds(&mut weft("devices")).contains(&marked));
    fails(
        weft("devices").env("WEFT_DEVICE", "99"),
        "no device matches \"99\"; the devices are numbered 0: ",
    );
}

#[test]
fn no_loader_says_what_to_install() {
    let libraries = tempdir().unwrap();
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        fs::write(libraries.path().join(name), "not a library").unwrap();
    }
    fails(
        weft("devices").env("LD_LIBRARY_PATH", libraries.path()),
        "ocl-icd-libopencl1",
    );
}

#[test]
fn no_device_says_what_to_install_or_register() {
    let (vendors, libraries) = (tempdir().unwrap(), tempdir().unwrap());
    let devices = || {
        let mut command = weft("devices");
        command
            .env("OCL_ICD_VENDORS", vendors.path())
            .env_remove("OCL_ICD_FILENAMES");
        command.env("LD_LIBRARY_PATH", libraries.path());
        command
    };
    let nvidia = libraries.path().join("libnvidia-opencl.so.1");
    fs::write(&nvidia, "not a library").unwrap();
    fails(&mut devices(), "pocl-opencl-icd");

    succeeds(
        Command::new("cc")
            .args(["-shared", "-xc", "/dev/null", "-o"])
            .arg(&nvidia),
    );
    fails(&mut devices(), "/etc/OpenCL/vendors/nvidia.icd");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_standard_error_is_no_panic() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let status = weft("devices|--device|99").stderr(full).status().unwrap();
    assert_eq!(status.code(), Some(1));
}
