//! `weft db history` and `weft db remove`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;
use weftblas::DeviceInfo;
use weftblas::internals::db::{Addition, DeviceName, DeviceRows, History, Origin, Store, merge};
use weftblas::internals::tune::forget_interrupted;

use super::{count, is_named, warn_of};
use crate::Globals;
use crate::output;

/// The last millisecond that a date of four digits can show.
const LATEST_DATE: u64 = 253_402_300_799_999;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("rows").required(true).multiple(true)))]
pub struct Args {
    /// Your rows for devices with this text in their name
    #[arg(long, value_name = "TEXT", group = "rows")]
    name: Option<String>,
    /// The rows of this tuning or import, as it or `weft db history` printed it
    #[arg(long, group = "rows")]
    id: Option<String>,
    /// The rows of the latest tuning or import
    #[arg(long, group = "rows", conflicts_with = "id")]
    last: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

/// One device's share of some rows.
#[derive(Serialize)]
struct Share<'a> {
    device: &'a DeviceName,
    rows: usize,
    /// Counts by family and element type.
    kinds: BTreeMap<String, usize>,
}

impl<'a> Share<'a> {
    fn of(DeviceRows { device, rows }: &'a DeviceRows) -> Self {
        let mut kinds = BTreeMap::new();
        for row in rows {
            *kinds
                .entry(format!("{} {}", row.family, row.dtype))
                .or_default() += 1;
        }
        Self {
            device,
            rows: rows.len(),
            kinds,
        }
    }

    fn kinds(&self) -> String {
        let each = self
            .kinds
            .iter()
            .map(|(kind, rows)| format!("{rows} {kind}"));
        each.collect::<Vec<_>>().join(", ")
    }
}

pub fn history(globals: &Globals, store: &Store) -> Result<()> {
    let History {
        additions,
        problems,
    } = store.history();
    warn_of(&problems);
    let (mut table, mut listed) = (output::table(["id", "date", "device", "rows"]), Vec::new());
    for addition in &additions {
        let devices = addition.devices();
        let shares = Vec::from_iter(devices.iter().map(Share::of));
        let date = SystemTime::UNIX_EPOCH + Duration::from_millis(addition.date.min(LATEST_DATE));
        let date = humantime::format_rfc3339_seconds(date).to_string();
        for share in &shares {
            table.add_row([
                &addition.id,
                &date,
                share.device.name.trim(),
                &share.kinds(),
            ]);
        }
        listed.push(json!({"id": addition.id, "date": date, "devices": shares}));
    }
    match additions.is_empty() {
        _ if globals.json => output::print_json(&json!({ "history": listed })),
        true => output::print("No rows. `weft tune` and `weft db import` add some."),
        false => output::print_table(&table),
    }
}

impl Args {
    fn selects(&self, device: &DeviceName) -> bool {
        self.name.as_ref().is_none_or(|text| is_named(device, text))
    }

    /// The one tuning or import that was asked for, if any was.
    fn addition<'a>(&self, history: &'a History) -> Result<Option<&'a Addition>> {
        let mut additions = history.additions.iter();
        if let Some(id) = &self.id {
            let found = additions.find(|addition| addition.id == id.trim());
            return found.map(Some).with_context(|| {
                format!("--id: no tuning or import is called {id:?}; `weft db history` lists them")
            });
        }
        let is_selected = |addition: &&Addition| {
            self.last
                && addition
                    .devices()
                    .iter()
                    .any(|rows| self.selects(&rows.device))
        };
        Ok(additions.rfind(is_selected))
    }
}

pub fn run(globals: &Globals, store: &Store, args: &Args) -> Result<()> {
    ensure!(
        args.name
            .as_ref()
            .is_none_or(|text| !text.trim().is_empty()),
        "--name is empty: give some of a device's name, as `weft db list` shows it"
    );
    let history = store.history();
    warn_of(&history.problems);
    let only = args.addition(&history)?;
    let removal = history.removal(|addition, device| {
        only.is_none_or(|only| only.id == addition.id) && args.selects(device)
    });
    let mut shipped = merge(
        store
            .read()
            .devices
            .into_iter()
            .filter(is_shipped)
            .collect(),
    );
    shipped.retain(|rows| args.name.is_some() && args.selects(&rows.device));
    let shipped: usize = shipped.iter().map(|device| device.rows.len()).sum();
    let shipped_note = format!(
        "{} for it come with weftblas and cannot be removed; WEFT_SHIPPED=0 ignores them",
        count(shipped, "shipped row")
    );
    if removal.devices.is_empty() {
        let cause = match &args.name {
            Some(text) => format!("none of your rows is for a device with {text:?} in its name"),
            None => "you have no rows".into(),
        };
        match shipped {
            0 => bail!("nothing to remove: {cause}; `weft db history` lists what you have"),
            _ => bail!("nothing to remove: {cause}. {shipped_note}"),
        }
    }

    let (mut saved, mut journals) = (None, 0);
    if !args.dry_run {
        saved = Some(store.remove(&removal)?.display().to_string());
        // Makes the index now, so that no program's first call waits for it.
        store.table(&DeviceInfo::default());
        // The next tuning would start from an interrupted one's measurements, and store them again.
        if only.is_none_or(|only| only.origin != Some(Origin::Import)) {
            let names = BTreeSet::from_iter(removal.devices.iter().map(|rows| &rows.device.name));
            for name in names {
                let found = forget_interrupted(&store.home_dir().unwrap_or_default(), name)
                    .context("the rows are removed, but the tuner's journal cannot be")?;
                journals += usize::from(found);
            }
        }
    }

    let shares = Vec::from_iter(removal.devices.iter().map(Share::of));
    let rows: usize = shares.iter().map(|share| share.rows).sum();
    if globals.json {
        return output::print_json(&json!({
            "id": only.map(|only| &only.id),
            "dry_run": args.dry_run,
            "rows": rows,
            "devices": shares,
            "already_replaced_rows": removal.replaced,
            "restored_rows": removal.restored,
            "shipped_rows": shipped,
            "saved": saved,
        }));
    }
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let source = only
        .map(|only| format!(" of {}", only.id))
        .unwrap_or_default();
    let mut lines = vec![format!("{verb} {}{source}:", count(rows, "row"))];
    lines.extend(
        shares
            .iter()
            .map(|share| format!("  {}: {}", share.device, share.kinds())),
    );
    let notes = [
        (
            removal.restored,
            format!(
                "Back in use: {} of yours.",
                count(removal.restored, "older row")
            ),
        ),
        (
            removal.replaced,
            format!(
                "Another tuning or import had replaced {} of them, and its rows stay.",
                removal.replaced
            ),
        ),
        (shipped, format!("{shipped_note}.")),
        (
            journals,
            "The measurements of an interrupted tuning are dropped too.".into(),
        ),
    ];
    lines.extend(
        notes
            .into_iter()
            .filter_map(|(number, note)| (number > 0).then_some(note)),
    );
    lines.extend(saved.map(|path| format!("To get them back: weft db import {}", quoted(&path))));
    lines.iter().try_for_each(output::print)
}

fn is_shipped(device: &DeviceRows) -> bool {
    device.rows.iter().all(|row| row.shipped)
}

/// A path as one word for a shell.
fn quoted(path: &str) -> String {
    match path
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c))
    {
        true => path.into(),
        false => format!("'{}'", path.replace('\'', r"'\''")),
    }
}
