//! `--config`: each device's lanes and `interleave`, from a TOML file.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use weftblas::internals::select;
use weftblas::{DeviceInfo, Interleave};

pub const MAX_LANES: usize = 64;
pub const MAX_BATCH: usize = 1 << 24;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What is left out takes the workload's default.
#[derive(Clone, Copy, Default)]
pub struct LaneConfig {
    pub batch: Option<usize>,
    pub work_group: Option<usize>,
}

pub struct DeviceConfig {
    /// Its place in `weft devices`.
    pub index: usize,
    pub interleave: Option<Interleave>,
    pub lanes: Vec<LaneConfig>,
}

type Value<'a> = Spanned<DeValue<'a>>;

/// A table with no `name` is for the device that `selector` picks.
pub fn read(path: &Path, devices: &[DeviceInfo], selector: &str) -> Result<Vec<DeviceConfig>> {
    let parse = || {
        let mut text = String::new();
        File::open(path)?
            .take(MAX_FILE_BYTES + 1)
            .read_to_string(&mut text)?;
        ensure!(
            text.len() as u64 <= MAX_FILE_BYTES,
            "it is over the limit of 1 MiB"
        );
        let parser = Parser {
            text: &text,
            devices,
            selector,
        };
        parser.file()
    };
    parse().with_context(|| format!("cannot use {}", path.display()))
}

struct Parser<'a> {
    text: &'a str,
    devices: &'a [DeviceInfo],
    selector: &'a str,
}

impl Parser<'_> {
    fn file(&self) -> Result<Vec<DeviceConfig>> {
        let root = DeTable::parse(self.text)?;
        let [tables] = self.keys(root.get_ref(), ["device"])?;
        let tables = match tables {
            Some(tables) => {
                (tables.get_ref().as_array()).map_or(std::slice::from_ref(tables), |list| list)
            }
            None => &[],
        };
        ensure!(!tables.is_empty(), "it has no [[device]] table");
        let mut configs: Vec<DeviceConfig> = Vec::new();
        for table in tables {
            let config = self.device(table)?;
            if configs.iter().any(|earlier| earlier.index == config.index) {
                let name = &self.devices[config.index].name;
                return Err(self.at(
                    table.span(),
                    format!("`device` {name:?} has a table already"),
                ));
            }
            configs.push(config);
        }
        Ok(configs)
    }

    fn device(&self, table: &Value<'_>) -> Result<DeviceConfig> {
        let known = ["name", "interleave", "lanes", "batch", "work_group"];
        let [name, interleave, lanes, batch, work_group] =
            self.keys(self.table("device", table)?, known)?;
        let index = match name {
            None => select(self.devices, self.selector)?,
            Some(name) => select(self.devices, self.scalar(name)).map_err(|error| {
                self.at(
                    name.span(),
                    error.to_string().replacen("`device`", "`name`", 1),
                )
            })?,
        };
        let interleave = interleave.map(|value| {
            let setting = self.scalar(value).parse::<Interleave>();
            setting.map_err(|error| self.at(value.span(), error))
        });
        let lane = |[batch, work_group]: [Option<&Value<'_>>; 2], default: LaneConfig| {
            let most = self.devices[index].max_group_size;
            anyhow::Ok(LaneConfig {
                batch: self.count("batch", batch, MAX_BATCH)?.or(default.batch),
                work_group: self
                    .count("work_group", work_group, most)?
                    .or(default.work_group),
            })
        };
        let shared = lane([batch, work_group], LaneConfig::default())?;
        let lanes = match lanes.and_then(|lanes| Some((lanes.get_ref().as_array()?, lanes.span())))
        {
            None => vec![
                shared;
                self.count("lanes", lanes, MAX_LANES)?
                    .unwrap_or(super::LANES)
            ],
            Some((list, _)) if (1..=MAX_LANES).contains(&list.len()) => {
                let keys = |entry| self.keys(self.table("lanes", entry)?, ["batch", "work_group"]);
                list.iter()
                    .map(|entry| lane(keys(entry)?, shared))
                    .collect::<Result<_>>()?
            }
            Some((list, span)) => {
                let cause = format!(
                    "`lanes` must list from 1 to {MAX_LANES} lanes, not {}",
                    list.len()
                );
                return Err(self.at(span, cause));
            }
        };
        Ok(DeviceConfig {
            index,
            interleave: interleave.transpose()?,
            lanes,
        })
    }

    /// The values of the `known` keys, which must be the only ones.
    fn keys<'t, 'i, const N: usize>(
        &self,
        table: &'t DeTable<'i>,
        known: [&str; N],
    ) -> Result<[Option<&'t Value<'i>>; N]> {
        match table.keys().find(|key| !known.contains(&&**key.get_ref())) {
            None => Ok(known.map(|key| table.get(key))),
            Some(key) => {
                let (name, known) = (key.get_ref().escape_debug(), known.join("`, `"));
                Err(self.at(
                    key.span(),
                    format!("unknown key `{name}`; the keys here are `{known}`"),
                ))
            }
        }
    }

    fn table<'t, 'i>(&self, key: &str, value: &'t Value<'i>) -> Result<&'t DeTable<'i>> {
        let cause = || {
            self.at(
                value.span(),
                format!("each entry of `{key}` must be a table"),
            )
        };
        value.get_ref().as_table().ok_or_else(cause)
    }

    fn count(&self, key: &str, value: Option<&Value<'_>>, most: usize) -> Result<Option<usize>> {
        let Some(value) = value else { return Ok(None) };
        let number = (value.get_ref().as_integer())
            .and_then(|number| usize::from_str_radix(number.as_str(), number.radix()).ok());
        number
            .filter(|number| (1..=most).contains(number))
            .map(Some)
            .ok_or_else(|| {
                let given = &self.text[value.span()];
                let cause = format!("`{key}` must be a whole number from 1 to {most}, not {given}");
                self.at(value.span(), cause)
            })
    }

    /// A string's contents, or any other value as it is written.
    fn scalar<'v>(&'v self, value: &'v Value<'_>) -> &'v str {
        value.get_ref().as_str().unwrap_or(&self.text[value.span()])
    }

    fn at(&self, span: Range<usize>, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!(
            "line {}: {cause}",
            1 + self.text[..span.start].matches('\n').count()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_interleave_files() {
        let devices = ["first", "second"].map(|name| {
            let mut info = DeviceInfo::default();
            (info.name, info.max_group_size) = (name.into(), 256);
            info
        });
        let files = [
            "[[device]]\nname = \"first\"\ninterleave = 40\nlanes = 2\nbatch = 0x10\n[[device]]\nname = 1\n",
            "[device]\ninterleave = 'auto'\nlanes = [{ batch = 1_024, work_group = 64 }, {}] # two",
        ];
        weftblas_fuzz::fuzz(3000, &files, |bytes| {
            let parser = Parser {
                text: &String::from_utf8_lossy(bytes),
                devices: &devices,
                selector: "",
            };
            for DeviceConfig { index, lanes, .. } in parser.file().into_iter().flatten() {
                assert!(index < 2 && (1..=MAX_LANES).contains(&lanes.len()));
                for LaneConfig { batch, work_group } in lanes {
                    assert!((1..=MAX_BATCH).contains(&batch.unwrap_or(1)));
                    assert!((1..=256).contains(&work_group.unwrap_or(1)));
                }
            }
        });
    }
}
