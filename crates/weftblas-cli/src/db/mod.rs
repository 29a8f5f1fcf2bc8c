//! `weft db`.

mod described;
mod list;
mod lookup;
mod remove;
mod share;

use anyhow::Result;
use clap::Subcommand;
use weftblas::internals::db::{DeviceName, DeviceRows, Store, merge};

pub use self::described::Described;
use crate::Globals;
use crate::output::{count, say};

#[derive(Subcommand)]
pub enum Command {
    /// List the stored rows
    List(Selection),
    /// Say which configuration a call gets, on this device or a described one, and why
    Lookup(lookup::Args),
    /// Add the rows of exported files, or starting points from CLBlast's tuners
    Import(share::ImportArgs),
    /// Write your rows as one file, for another machine or to contribute
    Export(share::ExportArgs),
    /// List the tunings and imports that your rows come from
    History,
    /// Undo a tuning or an import, or remove a device's rows
    Remove(remove::Args),
}

pub fn run(globals: &Globals, command: Command) -> Result<()> {
    let store = Store::from_env();
    match command {
        Command::List(selection) => list::run(globals, &store, &selection),
        Command::Lookup(args) => lookup::run(globals, &store, &args),
        Command::Import(args) => share::import(globals, &store, &args),
        Command::Export(args) => share::export(globals, &store, &args),
        Command::History => remove::history(globals, &store),
        Command::Remove(args) => remove::run(globals, &store, &args),
    }
}

/// What to tell the user after a tuning or an import.
pub fn undo_advice(id: &str) -> String {
    format!("To undo it: weft db remove --id {id}")
}

/// Which rows a command is about.
#[derive(clap::Args)]
pub struct Selection {
    /// Only devices with this text in their name
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// The rows that come with weftblas too
    #[arg(long)]
    shipped: bool,
}

impl Selection {
    /// The merged rows of the selected devices, shipped or not.
    fn devices(&self, store: &Store) -> Vec<DeviceRows> {
        let contents = store.read();
        warn_of(&contents.problems);
        let wanted = self.name.as_deref().unwrap_or_default();
        let mut devices = merge(contents.devices);
        devices.retain(|rows| is_named(&rows.device, wanted));
        devices
    }
}

/// Whether `--name text` selects the device.
fn is_named(device: &DeviceName, text: &str) -> bool {
    (device.name.to_lowercase()).contains(&text.trim().to_lowercase())
}

fn warn_of(problems: &[String]) {
    problems
        .iter()
        .for_each(|problem| say!("weft: left out {problem}"));
}

/// `4096x16x4096`, without the trailing ones past the second extent.
fn shape_text(shape: [usize; 4]) -> String {
    let axes = shape
        .iter()
        .rposition(|&extent| extent > 1)
        .unwrap_or(0)
        .max(1)
        + 1;
    shape.map(|extent| extent.to_string())[..axes].join("x")
}
