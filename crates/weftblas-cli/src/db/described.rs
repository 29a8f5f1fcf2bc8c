//! The device that `weft db lookup` or `weft warm --list` is asked about, which need not be present.

use anyhow::{Result, bail, ensure};
use weftblas::internals::db::{self, DeviceName, Store};
use weftblas::internals::select;
use weftblas::{Device, DeviceInfo};

use crate::Globals;

#[derive(clap::Args)]
#[command(next_help_heading = "A described device, in place of this one")]
pub struct Described {
    /// gpu, cpu or accelerator [default: gpu]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Its vendor
    #[arg(long)]
    vendor: Option<String>,
    /// Its architecture, such as SM8.6 or gfx1030
    #[arg(long)]
    arch: Option<String>,
    /// Its name; that of a stored device supplies the rest
    #[arg(long)]
    name: Option<String>,
    /// Its compute units [default: usual for the architecture or vendor, as are the next two]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    compute_units: Option<u32>,
    /// Its largest work-group
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_group_size: Option<u32>,
    /// Its local memory
    #[arg(long, value_name = "BYTES")]
    local_memory: Option<u64>,
}

impl Described {
    fn names(&self) -> [&Option<String>; 4] {
        [&self.kind, &self.vendor, &self.arch, &self.name]
    }

    /// Whether any of the options was given.
    pub fn is_given(&self) -> bool {
        self.names().iter().any(|name| name.is_some())
            || self.compute_units.or(self.max_group_size).is_some()
            || self.local_memory.is_some()
    }

    pub fn info(&self, globals: &Globals, store: &Store) -> Result<DeviceInfo> {
        let names = self.names();
        let mut info = if names.iter().all(|name| name.is_none()) {
            let mut present = Device::list()?;
            present.swap_remove(select(
                &present,
                globals.device.as_deref().unwrap_or_default(),
            )?)
        } else {
            let [kind, vendor, architecture, name] =
                names.map(|name| name.clone().unwrap_or_default());
            db::describe(&complete(
                DeviceName {
                    kind,
                    vendor,
                    architecture,
                    name,
                },
                store,
            )?)
        };
        info.compute_units = self.compute_units.unwrap_or(info.compute_units);
        info.max_group_size = self
            .max_group_size
            .map_or(info.max_group_size, |size| size as usize);
        info.local_memory = self.local_memory.unwrap_or(info.local_memory);
        Ok(info)
    }
}

/// Fills in what a description leaves out from the stored device of that name.
fn complete(mut device: DeviceName, store: &Store) -> Result<DeviceName> {
    ensure!(
        device.kind.is_empty() || device.device_kind().is_some(),
        "--type must be gpu, cpu or accelerator, not {:?}",
        device.kind
    );
    let namesakes = store.namesakes(&device);
    if let Some(stored) = namesakes.first() {
        let has_rival = |one: &DeviceName| namesakes.iter().any(|other| !other.matches(one));
        if device.architecture.is_empty() && namesakes.iter().any(has_rival) {
            let listed: Vec<_> = namesakes.iter().map(DeviceName::to_string).collect();
            bail!(
                "the name fits {}; add --arch or --vendor",
                listed.join(" and ")
            );
        }
        for (given, stored) in [
            (&mut device.kind, &stored.kind),
            (&mut device.vendor, &stored.vendor),
            (&mut device.architecture, &stored.architecture),
        ] {
            if given.is_empty() {
                given.clone_from(stored);
            }
        }
    }
    if device.vendor.is_empty() {
        device.vendor = device.implied_vendor().unwrap_or_default().into();
    }
    Ok(device)
}
