//! The files that CLBlast's tuners write, as starting points.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::adapt::{default_with, nearest};
use super::format::{storage, validate};
use super::{DeviceName, DeviceRows, Row, Source, describe};
use crate::family::{Key, family};
use crate::types::{DType, Result};

/// CLBlast writes every number outside `results` as text.
#[derive(Deserialize)]
struct TunerFile {
    precision: String,
    arg_m: Option<String>,
    arg_n: Option<String>,
    arg_k: Option<String>,
    // Early releases have only the driver's own names.
    clblast_device_type: Option<String>,
    clblast_device_vendor: Option<String>,
    clblast_device_architecture: Option<String>,
    clblast_device_name: Option<String>,
    device_type: Option<String>,
    device_vendor: Option<String>,
    device: Option<String>,
    results: Vec<Trial>,
}

#[derive(Deserialize)]
struct Trial {
    kernel: String,
    /// In milliseconds.
    time: f64,
    parameters: BTreeMap<String, u32>,
}

/// Our kernel's side of one of CLBlast's.
struct Counterpart {
    family: &'static str,
    class: &'static str,
    wishes: Vec<(&'static str, u32)>,
}

/// Whether `bytes` are JSON from one of CLBlast's tuners.
pub fn is_clblast(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Header {
        kernel_family: Option<String>,
    }
    serde_json::from_slice(bytes).is_ok_and(|header: Header| header.kernel_family.is_some())
}

/// The file's fastest trial as our nearest configuration; `None` for a kernel that we have nothing like.
pub fn from_clblast(bytes: &[u8]) -> Result<Option<DeviceRows>> {
    let file: TunerFile = serde_json::from_slice(bytes)
        .map_err(|error| storage(format!("it is a damaged CLBlast tuner file: {error}")))?;
    let best = (file.results.iter().filter(|trial| trial.time > 0.0))
        .min_by(|a, b| a.time.total_cmp(&b.time))
        .ok_or_else(|| storage("it has no timed results"))?;
    let Some(Counterpart {
        family: name,
        class,
        wishes,
    }) = best.counterpart()?
    else {
        return Ok(None);
    };
    let device = file.device()?;
    let info = describe(&device);
    let (dtype, extents) = (file.dtype()?, file.extents(name)?);
    let mapped = family(name).and_then(|family| {
        let class = family
            .classes()
            .iter()
            .position(|listed| *listed == class)?;
        let key = Key::new(family, dtype, class as u8, &extents);
        Some((
            key,
            nearest(&info, &key, &default_with(&info, &key, &wishes)?, &wishes)?,
        ))
    });
    let Some((key, config)) = mapped else {
        return Ok(None);
    };
    // With no date, the fastest of several files wins, whichever is imported last.
    let row = Row {
        source: Source::Clblast,
        date: 0,
        ..Row::measured(&info, &key, &[(config, best.time / 1e3)])
    };
    let rows = DeviceRows {
        device,
        rows: vec![row],
    };
    validate(std::slice::from_ref(&rows))?;
    Ok(Some(rows))
}

impl TunerFile {
    fn device(&self) -> Result<DeviceName> {
        let field = |name: &str, tidied: &Option<String>, raw: &Option<String>| {
            let text = tidied
                .as_ref()
                .or(raw.as_ref())
                .map(|text| text.trim().to_owned());
            text.ok_or_else(|| storage(format!("it has no clblast_device_{name}")))
        };
        Ok(DeviceName {
            kind: field("type", &self.clblast_device_type, &self.device_type)?,
            vendor: field("vendor", &self.clblast_device_vendor, &self.device_vendor)?,
            architecture: self.clblast_device_architecture.clone().unwrap_or_default(),
            name: field("name", &self.clblast_device_name, &self.device)?,
        })
    }

    fn dtype(&self) -> Result<DType> {
        match self.precision.as_str() {
            "16" => Ok(DType::F16),
            "32" => Ok(DType::F32),
            "64" => Ok(DType::F64),
            "3232" => Ok(DType::C32),
            "6464" => Ok(DType::C64),
            other => Err(storage(format!(
                "its precision {other:?} is not 16, 32, 64, 3232 or 6464"
            ))),
        }
    }

    fn extents(&self, family: &str) -> Result<Vec<usize>> {
        let sizes = [
            ("arg_m", &self.arg_m),
            ("arg_n", &self.arg_n),
            ("arg_k", &self.arg_k),
        ];
        let size = |(name, text): (&str, &Option<String>)| {
            // CLBlast counts in 32 bits.
            let size = text.as_deref().and_then(|text| text.parse::<u32>().ok());
            size.map(|size| size as usize)
                .ok_or_else(|| storage(format!("its {name} is not a size")))
        };
        sizes
            .into_iter()
            .take(if family == "gemm" { 3 } else { 2 })
            .map(size)
            .collect()
    }
}

impl Trial {
    fn counterpart(&self) -> Result<Option<Counterpart>> {
        let get = |name: &str| {
            let value = self
                .parameters
                .get(name)
                .copied()
                .filter(|&value| value > 0);
            value.ok_or_else(|| {
                storage(format!(
                    "its fastest {:?} result has no valid {name}",
                    self.kernel
                ))
            })
        };
        let tile = |class, [rows, cols, depth]: [u32; 3], [down, across]: [u32; 2]| Counterpart {
            family: "gemm",
            class,
            // A step of under 8 would be mostly barriers.
            wishes: vec![
                ("BM", rows),
                ("BN", cols),
                ("BK", depth.max(8)),
                ("TM", rows / down),
                ("TN", cols / across),
            ],
        };
        let sweep = |class, threads, lanes, width, work| Counterpart {
            family: "gemv",
            class,
            wishes: vec![
                ("THREADS", threads),
                ("LANES", lanes),
                ("VW", width),
                ("WORK", work),
            ],
        };
        Ok(Some(match self.kernel.as_str() {
            "Xgemm" => {
                let depth = get("KWG")?.saturating_mul(get("KREG").unwrap_or(1));
                tile(
                    "NT",
                    [get("MWG")?, get("NWG")?, depth],
                    [get("MDIMC")?, get("NDIMC")?],
                )
            }
            direct if direct.starts_with("XgemmDirect") => {
                tile("NT-odd", [get("WGD")?; 3], [get("MDIMCD")?, get("NDIMCD")?])
            }
            "Xgemv" => sweep("N-odd", get("WGS1")?, get("WGS1")?, 1, get("WPT1")?),
            "XgemvFast" => sweep(
                "N",
                get("WGS2")?,
                get("WGS2")?,
                get("VW2")?,
                get("WPT2")? / get("VW2")?,
            ),
            "XgemvFastRot" => {
                // A group reads WPT3 elements from each of WGS3 rows at a time.
                let vectors = get("WPT3")? / get("VW3")?;
                sweep("T", get("WGS3")?, vectors, get("VW3")?, vectors)
            }
            _ => return Ok(None),
        }))
    }
}
