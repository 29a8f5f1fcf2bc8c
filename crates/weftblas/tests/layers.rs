//! Each folder of `src` is a layer, which may use only itself and those below it.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 7] = [
    "types", "family", "db", "runtime", "routine", "host", "tune",
];
/// These live at the crate's root, but belong to `types`.
const MACROS: [&str; 4] = [
    "with_scalar",
    "with_element",
    "with_product_types",
    "element_types",
];

/// What in `source`, of a file `depth` modules below the crate's root, reaches above `layer`.
fn breaches(layer: usize, depth: usize, source: &str) -> Vec<String> {
    let rank = |name| LAYERS.iter().position(|&known| known == name).unwrap();
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = product
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let goes_up = |line: &&str| {
        let line = line.replace("$crate::", "");
        let allowed = || LAYERS[..=layer].iter().chain(&MACROS);
        let mut paths = line.split("crate::").skip(1);
        paths.any(|path| !allowed().any(|name| path.starts_with(name)))
            || line.contains(&"super::".repeat(depth))
            // A method added to a lower layer's type could be called from there with no import.
            || (layer > rank("routine") && ["impl Stream ", "impl Device "].iter().any(|start| line.starts_with(start)))
            // Below the runtime, a device is only its description.
            || (layer < rank("runtime")
                && line.contains("weftblas_cl::")
                && ["Context", "Queue", "Memory", "Program"].iter().any(|handle| line.contains(handle)))
    };
    lines.filter(goes_up).map(str::to_owned).collect()
}

fn visit(folder: &Path, layer: usize, depth: usize, found: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap();
        if stem == "tests" {
            continue;
        } else if path.is_dir() {
            visit(&path, layer, depth + 1, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(&path).unwrap();
            let lines = breaches(layer, depth + usize::from(stem != "mod"), &source);
            found.extend(
                lines
                    .iter()
                    .map(|line| format!("{}: {line}", path.display())),
            );
        }
    }
}

#[test]
fn no_import_goes_up() {
    let mut found = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        match LAYERS.iter().position(|layer| path.ends_with(layer)) {
            Some(layer) => visit(&path, layer, 1, &mut found),
            None if path.ends_with("lib.rs") || path.ends_with("internals.rs") => {}
            None => found.push(format!("{} is in no layer", path.display())),
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_way_up_is_seen() {
    for (layer, line) in [
        (1, "use crate::runtime::Stream;"),
        (1, "use crate::{Device, Error};"),
        (2, "    let device = crate::Device::open_default();"),
        (3, "use super::super::tune;"),
        (6, "impl Stream {"),
        (1, "use weftblas_cl::{DeviceInfo, Queue};"),
    ] {
        assert_eq!(breaches(layer, 2, line), [line]);
    }
    assert!(breaches(3, 2, "use crate::family::Key;\nuse super::View;").is_empty());
}
