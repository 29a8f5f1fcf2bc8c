//! `weft db`.

mod described;
mod list;
mod lookup;
mod share;

use anyhow::Result;
use clap::Subcommand;
use weftblas::internals::db::{DeviceRows, Store, merge};

use crate::Globals;
use crate::output::say;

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
}

pub fn run(globals: &Globals, command: Command) -> Result<()> {
    let store = Store::from_env();
    match command {
        Command::List(selection) => list::run(globals, &store, &selection),
        Command::Lookup(args) => lookup::run(globals, &store, &args),
        Command::Import(args) => share::import(globals, &store, &args),
        Command::Export(args) => share::export(globals, &store, &args),
    }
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
        let wanted = self
            .name
            .as_deref()
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let mut devices = merge(contents.devices);
        devices.retain(|rows| rows.device.name.to_lowercase().contains(&wanted));
        devices
    }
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

/// `1 row`, `2 rows`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
