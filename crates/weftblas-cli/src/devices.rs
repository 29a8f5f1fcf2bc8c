//! `weft devices`, and how every command names its device.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use weftblas::internals::{
    F64Speeds, FAMILIES, FEATURES, Key, candidates, require, select, unregistered_driver_advice,
};
use weftblas::{DType, Device, DeviceInfo};

use crate::{Globals, output};

/// Shapes that between them meet every kernel: large, skinny, deep and small.
const SHAPES: [[usize; 4]; 4] = [
    [4096, 4096, 4096, 1],
    [4096, 16, 4096, 1],
    [16, 4096, 4096, 1],
    [64, 64, 64, 1],
];

#[derive(clap::Args)]
pub struct Args {
    /// First time the selected device's native and emulated f64 products
    #[arg(long)]
    measure_f64: bool,
}

/// What results say of their device.
#[derive(Serialize)]
pub struct Identity {
    name: String,
    platform: String,
    driver: String,
}

impl Identity {
    pub fn of(info: &DeviceInfo) -> Self {
        Self {
            name: info.name.clone(),
            platform: info.platform.clone(),
            driver: info.driver.clone(),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}, driver {})",
            self.name, self.platform, self.driver
        )
    }
}

#[derive(Serialize)]
struct Listing {
    index: usize,
    selected: bool,
    #[serde(flatten)]
    identity: Identity,
    vendor: String,
    architecture: String,
    kind: String,
    compute_units: u32,
    memory_bytes: u64,
    shares_host_memory: bool,
    too_old: bool,
    paths: Vec<Path>,
    /// Once they are measured.
    f64_speeds: Option<Speeds>,
    /// Why the device does not open, or which probes it fails.
    problems: Vec<String>,
}

/// In a square product of doubles.
#[derive(Serialize)]
struct Speeds {
    order: usize,
    native_gflops: f64,
    emulated_gflops: f64,
}

/// A kernel that the device can run.
#[derive(Serialize)]
struct Path {
    family: &'static str,
    kernel: &'static str,
    types: Vec<&'static str>,
}

fn paths(device: &Device) -> Vec<Path> {
    let info = device.info();
    let mut paths = Vec::new();
    for &family in FAMILIES {
        // The other types have no TF32 form.
        let exists = |dtype: &DType| {
            (info.has_f64 || !dtype.is_double())
                && (!dtype.is_integer() || family.name() == "gemm")
                && (*dtype == DType::F32 || !family.name().ends_with("tf32"))
        };
        for &kernel in family.kernels() {
            let runs = |key: Key| {
                candidates(device, &key).iter().any(|config| {
                    config.kernel == kernel
                        && family.accepts(info, &key, config)
                        && family
                            .needs(info, &key, config)
                            .is_none_or(|feature| require(device, feature).is_ok())
                })
            };
            let serves = |dtype: &DType| {
                let mut classes = 0..family.classes().len() as u8;
                classes.any(|class| {
                    SHAPES
                        .iter()
                        .any(|shape| runs(Key::new(family, *dtype, class, shape)))
                })
            };
            let types: Vec<_> = DType::of_inputs()
                .filter(exists)
                .filter(serves)
                .map(DType::name)
                .collect();
            if !types.is_empty() {
                paths.push(Path {
                    family: family.name(),
                    kernel: kernel.name,
                    types,
                });
            }
        }
    }
    paths
}

/// Why each probe fails that the device's architecture should pass.
pub fn failed_probes(device: &Device) -> Vec<String> {
    let expected = (FEATURES.iter()).filter(|feature| (feature.is_expected_on)(device.info()));
    let failed = expected.filter_map(|&feature| require(device, feature).err());
    failed.map(|error| error.to_string()).collect()
}

fn describe(index: usize, info: &DeviceInfo, selected: bool) -> Listing {
    let (paths, problems) = match Device::open(&index.to_string()) {
        Ok(device) => (paths(&device), failed_probes(&device)),
        Err(error) => (Vec::new(), vec![error.to_string()]),
    };
    Listing {
        index,
        selected,
        identity: Identity::of(info),
        vendor: info.vendor.clone(),
        architecture: info.architecture.clone(),
        kind: format!("{:?}", info.kind).to_lowercase(),
        compute_units: info.compute_units,
        memory_bytes: info.global_memory,
        shares_host_memory: info.shares_host_memory,
        too_old: info.too_old.is_some(),
        paths,
        f64_speeds: F64Speeds::stored(info).map(|speeds| Speeds {
            order: speeds.order,
            native_gflops: speeds.native / 1e9,
            emulated_gflops: speeds.emulated / 1e9,
        }),
        problems,
    }
}

impl Listing {
    fn print(&self) -> Result<()> {
        let Self {
            index,
            identity,
            vendor,
            architecture,
            kind,
            compute_units,
            ..
        } = self;
        let (mark, gib) = (
            if self.selected { '*' } else { ' ' },
            self.memory_bytes as f64 / f64::from(1 << 30),
        );
        output::print(format!("{mark} {index}: {identity}"))?;
        let maker = format!("{vendor} {architecture}");
        let whose = match self.shares_host_memory {
            true => " of the host's memory",
            false => "",
        };
        output::print(format!(
            "     {} {kind}, {compute_units} compute units, {gib:.1} GiB{whose}",
            maker.trim()
        ))?;
        for Path {
            family,
            kernel,
            types,
        } in &self.paths
        {
            output::print(format!(
                "     {family:<10} {kernel:<14} {}",
                types.join(" ")
            ))?;
        }
        if let Some(Speeds {
            order,
            native_gflops,
            emulated_gflops,
        }) = self.f64_speeds
        {
            let [native, emulated] = [native_gflops, emulated_gflops].map(output::figure);
            output::print(format!(
                "     f64 GEMM of order {order}: {native} GFLOP/s native, {emulated} emulated with i8"
            ))?;
        }
        self.problems
            .iter()
            .try_for_each(|problem| output::print(format!("     {}", output::shorten(problem))))
    }
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    if args.measure_f64 {
        F64Speeds::measure(&globals.open_device()?)?;
    }
    let devices = Device::list()?;
    let selected = match select(&devices, globals.device.as_deref().unwrap_or_default()) {
        // Each says in its listing that it is too old.
        Err(_) if !devices.is_empty() && devices.iter().all(|info| info.too_old.is_some()) => None,
        selected => Some(selected?),
    };
    let listings: Vec<_> = devices
        .iter()
        .enumerate()
        .map(|(index, info)| describe(index, info, Some(index) == selected))
        .collect();
    let advice = unregistered_driver_advice(&devices);
    if globals.json {
        return output::print_json(&serde_json::json!({ "devices": listings, "advice": advice }));
    }
    listings.iter().try_for_each(Listing::print)?;
    advice.map_or(Ok(()), output::print)
}
