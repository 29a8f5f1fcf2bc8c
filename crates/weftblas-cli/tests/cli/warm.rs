use std::fs;
use std::path::Path;

use crate::{fails, json, succeeds, weft};

/// The kernels that PoCL has finished compiling, which takes a launch.
fn compiled(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let count = |path: &Path| match path.extension() {
        Some(extension) if extension == "so" => 1,
        _ => compiled(path),
    };
    entries.map(|entry| count(&entry.unwrap().path())).sum()
}

#[test]
fn a_later_process_compiles_nothing() {
    let home = tempfile::tempdir().unwrap();
    let (shapes, cache) = (home.path().join("shapes.csv"), home.path().join("pocl"));
    fs::write(
        &shapes,
        "routine,dtype,trans,m,n\ngemv,f32,T,40,24\ngemv,f64,N,40,24\n",
    )
    .unwrap();
    let command = |arguments: &str| {
        let mut command = weft(arguments);
        command.env("POCL_CACHE_DIR", &cache);
        command
    };
    let warmed = json(command("warm|--dtype|f32|--shapes").arg(&shapes));
    assert!(
        warmed["programs"] == 1 && warmed["seconds"].as_f64() > Some(0.0),
        "{warmed}"
    );
    assert_eq!(compiled(&cache), 1);
    succeeds(&mut command(
        "bench|--against|none|--batch-time|1ms|--case|gemv f32 T 40 24",
    ));
    assert_eq!(compiled(&cache), 1);
}

#[test]
fn routines_and_options_are_read_as_users_write_them() {
    let listed = succeeds(&mut weft("warm|DNRM2|isamax|--list"));
    assert!(
        listed.contains("for nrm2 f64") && listed.contains("for amax f32"),
        "{listed}"
    );
    fails(&mut weft("warm|gemx"), "the routine must be one of");
    fails(&mut weft("warm|--with|relu gelu"), "do not go together");
}

#[test]
fn a_described_device_has_its_own_sources() {
    let source = |described: &str| {
        let listed = json(&mut weft(&format!("warm|sdot|--list|{described}")));
        let first = &listed["programs"][0];
        let source = first["source"].as_str().unwrap().to_owned();
        assert!(
            source.contains(first["kernel"].as_str().unwrap()),
            "{first}"
        );
        source
    };
    assert!(source("--arch|gfx1100").contains("#define THREADS 256\n"));
    assert!(source("--arch|gfx1100|--max-group-size|64").contains("#define THREADS 64\n"));
    fails(
        &mut weft("warm|ddot|--list|--vendor|Intel|--arch|dg2"),
        "f64",
    );
    fails(&mut weft("warm|--arch|gfx1100"), "add --list");
}
