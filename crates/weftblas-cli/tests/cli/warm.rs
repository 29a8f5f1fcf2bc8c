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
