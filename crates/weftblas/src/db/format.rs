//! The tuning file: JSON, with one row a line.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use weftblas_cl::DeviceInfo;

use super::DeviceName;
use crate::family::gemm::{Costs, MOST_MEMBERS, Member, has_portfolios};
use crate::family::{Config, Key, family};
use crate::types::{DType, Error, ErrorKind, Result};

const FORMAT: &str = "weftblas-tuning";
const VERSION: u64 = 1;
/// Follows a family's name in the rows of its portfolios.
const PORTFOLIO: &str = "-portfolio";
pub(super) const MAX_FILE_BYTES: u64 = 256 << 20;

/// One device's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceRows {
    /// The device.
    pub device: DeviceName,
    /// Its rows.
    pub rows: Vec<Row>,
}

impl DeviceRows {
    /// Rows of the device that `info` describes.
    pub fn of(info: &DeviceInfo, rows: Vec<Row>) -> Self {
        Self {
            device: DeviceName::of(info),
            rows,
        }
    }
}

/// Where a row's configurations come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// They ran on the device.
    #[default]
    Measured,
    /// They resemble what CLBlast's tuner chose, and have not run. The times are CLBlast's.
    Clblast,
}

/// A configuration, as text, and the microseconds that it took.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Timing(pub String, pub f64);

/// What tuning one key found. Names stay text, so rows of other releases pass through unharmed.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Row {
    /// The family's name.
    pub family: String,
    /// The family's version.
    pub version: u32,
    /// The element type.
    pub dtype: String,
    /// The stride class.
    pub class: String,
    /// Extents in the bucket.
    pub shape: [usize; 4],
    /// Whether it was measured.
    #[serde(default)]
    pub source: Source,
    /// Milliseconds since 1970. A newer row replaces an older one.
    pub date: u64,
    /// The driver that it ran on.
    pub driver: String,
    /// The winner, then others that ran correctly.
    pub timings: Vec<Timing>,
    /// In a portfolio's row, the costs of each configuration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<BTreeMap<String, f64>>,
    /// Whether it comes with the library.
    #[serde(skip)]
    pub shipped: bool,
}

impl Row {
    /// A row of configurations that have just run, each with its seconds, the winner first.
    pub fn measured(info: &DeviceInfo, key: &Key, timings: &[(Config, f64)]) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let timing = |(config, seconds): &(Config, f64)| {
            Timing(config.to_string(), (seconds * 1e9).round() / 1e3)
        };
        Self {
            family: key.family.name().into(),
            version: key.family.version(),
            dtype: key.dtype.name().into(),
            class: key.class_name().into(),
            shape: key.extents(),
            source: Source::Measured,
            date: now.as_millis() as u64,
            driver: info.driver.clone(),
            timings: timings.iter().map(timing).collect(),
            costs: Vec::new(),
            shipped: false,
        }
    }

    /// The row of a portfolio for the key's type and class. Each member comes with the seconds of
    /// a usual call that it serves.
    pub fn portfolio(info: &DeviceInfo, key: &Key, members: &[(Member, f64)]) -> Self {
        let timings = Vec::from_iter(members.iter().map(|(member, time)| (member.config, *time)));
        Self {
            family: format!("{}{PORTFOLIO}", key.family.name()),
            shape: [1; 4],
            costs: members
                .iter()
                .map(|(member, _)| member.costs.named())
                .collect(),
            ..Self::measured(info, key, &timings)
        }
    }

    /// Whether it is a portfolio's row, which serves all shapes.
    pub fn is_portfolio(&self) -> bool {
        self.family.ends_with(PORTFOLIO)
    }

    /// Its key and its configurations with their times, or why this release cannot use it.
    pub fn resolve(&self) -> Result<(Key, Vec<(Config, f64)>)> {
        let unknown = |what: &str, name: &str| storage(format!("no {what} is called {name:?}"));
        let name = self.family.strip_suffix(PORTFOLIO).unwrap_or(&self.family);
        let family = family(name).filter(|family| !self.is_portfolio() || has_portfolios(*family));
        let family = family.ok_or_else(|| unknown("family", &self.family))?;
        if self.version != family.version() {
            return Err(storage(format!(
                "it is for version {} of {}, not {}",
                self.version,
                self.family,
                family.version()
            )));
        }
        let dtype =
            DType::of_input_named(&self.dtype).ok_or_else(|| unknown("type", &self.dtype))?;
        let class = family
            .classes()
            .iter()
            .position(|class| *class == self.class);
        let class = class.ok_or_else(|| unknown("stride class", &self.class))?;
        let mut timings = self
            .timings
            .iter()
            .map(|Timing(text, time)| Ok((Config::parse(family, text)?, *time)));
        // Without its winner a row would promote a loser.
        let winner: Result<_> = timings.next().ok_or_else(|| storage("it has no timings"))?;
        let timings: Vec<_> = [winner?].into_iter().chain(timings.flatten()).collect();
        let costed = self.costs.iter().filter_map(Costs::from_named).count();
        let is_whole = [timings.len(), self.costs.len(), costed] == [self.timings.len(); 3];
        if self.is_portfolio() && !(is_whole && costed <= MOST_MEMBERS) {
            let cause = format!(
                "a portfolio has up to {MOST_MEMBERS} known configurations, each with all its costs"
            );
            return Err(storage(cause));
        }
        Ok((Key::new(family, dtype, class as u8, &self.shape), timings))
    }
}

pub(super) fn storage(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Storage, cause)
}

/// The bytes of a file that is small enough to be a tuning file, without a byte-order mark.
pub fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    use std::io::Read;
    let file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > MAX_FILE_BYTES
        || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
    {
        let cause = format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(std::io::Error::new(std::io::ErrorKind::FileTooLarge, cause));
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Ok(bytes)
}

/// Reads a tuning file, all or nothing.
pub fn parse(bytes: &[u8]) -> Result<Vec<DeviceRows>> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<String>,
        version: Option<u64>,
    }
    #[derive(Deserialize)]
    struct Body {
        devices: Vec<DeviceRows>,
    }
    let header: Header = serde_json::from_slice(bytes)
        .map_err(|error| storage(format!("it is damaged, or not a tuning file: {error}")))?;
    if header.format.as_deref() != Some(FORMAT) {
        return Err(storage(format!(
            "it is not a tuning file: its \"format\" is not {FORMAT:?}"
        )));
    }
    match header.version {
        Some(VERSION) => {}
        Some(version) if version > VERSION => {
            return Err(storage(format!(
                "it has the newer format version {version}, and this release reads {VERSION}"
            )));
        }
        _ => return Err(storage("it is damaged: it has no valid \"version\"")),
    }
    let body: Body = serde_json::from_slice(bytes)
        .map_err(|error| storage(format!("it is damaged: {error}")))?;
    validate(&body.devices)?;
    Ok(body.devices)
}

pub(super) fn validate(devices: &[DeviceRows]) -> Result<()> {
    for DeviceRows { device, rows } in devices {
        let refuse = |cause: &str| Err(storage(format!("{:?}: {cause}", device.name)));
        if device.device_kind().is_none() {
            return refuse("its type is not GPU, CPU or Accelerator");
        }
        // These are printed to terminals.
        let row_texts = rows
            .iter()
            .flat_map(|row| [&row.family, &row.dtype, &row.class, &row.driver]);
        let timings = || rows.iter().flat_map(|row| &row.timings);
        let mut texts = [
            &device.kind,
            &device.vendor,
            &device.architecture,
            &device.name,
        ]
        .into_iter()
        .chain(row_texts)
        .chain(timings().map(|timing| &timing.0));
        if texts.any(|text| text.contains(|c: char| c.is_control() && c != '\0' && c != '\t')) {
            return refuse("a name has a control character");
        }
        if timings().any(|timing| !(timing.1.is_finite() && timing.1 > 0.0)) {
            return refuse("a time is not a positive number");
        }
    }
    Ok(())
}

/// The text of a tuning file.
pub fn to_text(devices: &[DeviceRows]) -> String {
    fn json(value: &impl Serialize) -> String {
        // Only maps with keys other than text can fail, and there are none.
        serde_json::to_string(value).unwrap_or_default()
    }
    let sections: Vec<_> = devices
        .iter()
        .map(|DeviceRows { device, rows }| {
            let rows: Vec<_> = rows.iter().map(json).collect();
            format!(
                "{{\"device\":{},\"rows\":[\n{}\n]}}",
                json(device),
                rows.join(",\n")
            )
        })
        .collect();
    format!(
        "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"devices\":[\n{}\n]}}\n",
        sections.join(",\n")
    )
}
