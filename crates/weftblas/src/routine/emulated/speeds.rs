//! A device's speed at native and at emulated products of doubles, measured once and cached.
//!
//! No rule can stand in for this: cards of one architecture differ in their speed at doubles by 32 times.

use std::path::PathBuf;
use std::time::Instant;

use num_complex::Complex64;
use serde::{Deserialize, Serialize};
use weftblas_cl::{DeviceInfo, DeviceKind};

use crate::db::Store;
use crate::db::home::{Keep, digest, note_uncached, publish};
use crate::routine::Product;
use crate::runtime::{Device, Stream};
use crate::types::{Error, Result};

const VERSION: u32 = 1;

/// Operations a second in a square product of doubles.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct F64Speeds {
    version: u32,
    /// The product's order.
    pub order: usize,
    /// On the units for doubles.
    pub native: f64,
    /// On those for 8-bit integers.
    pub emulated: f64,
}

fn path_for(info: &DeviceInfo) -> Option<PathBuf> {
    let name = digest(&[&info.name, &info.driver, env!("CARGO_PKG_VERSION")].map(str::as_bytes));
    Some(
        Store::from_env()
            .cache_dir()?
            .join("f64")
            .join(format!("{}.json", &name[..16])),
    )
}

impl F64Speeds {
    /// Those in the cache. A damaged file counts as none.
    pub fn stored(info: &DeviceInfo) -> Option<Self> {
        let speeds: Self = serde_json::from_slice(&std::fs::read(path_for(info)?).ok()?).ok()?;
        let is_sound =
            (1..=1 << 16).contains(&speeds.order) && speeds.native > 0.0 && speeds.emulated > 0.0;
        (speeds.version == VERSION && is_sound).then_some(speeds)
    }

    /// Times both on a stream of its own, and caches the result.
    pub fn measure(device: &Device) -> Result<Self> {
        let order = match (device.info().kind, device.info().compute_units) {
            (DeviceKind::Cpu, _) => 384,
            (_, ..16) => 1024,
            _ => 2048,
        };
        let (mut stream, mut rng) = (device.stream()?, fastrand::Rng::with_seed(0));
        let a = stream.upload(&Vec::from_iter(
            (0..order * order).map(|_| (rng.f64() - 0.5) / 3.0),
        ))?;
        let c = stream.zeros::<f64>(order * order)?;
        let (a, c) = (
            a.col_major(order, order)?.view,
            c.col_major_mut(order, order)?.view,
        );
        stream.check_usable("device", &a)?;
        let product = Product::new(Complex64::ONE, a, a, Complex64::ZERO, c);
        let mut speed = |emulates: bool| -> Result<f64> {
            let mut least = f64::INFINITY;
            // The first run compiles.
            for _ in 0..4 {
                let start = Instant::now();
                if !emulates {
                    stream.run_product(
                        &product.problem(),
                        true,
                        &[a.memory, a.memory, c.memory],
                    )?;
                } else if stream.emulate(&product)? == 0 {
                    return Err(Error::unsupported(
                        "the device has too little memory to emulate doubles",
                    ));
                }
                stream.finish()?;
                least = least.min(start.elapsed().as_secs_f64());
            }
            Ok(2.0 * (order as f64).powi(3) / least)
        };
        let speeds = Self {
            version: VERSION,
            order,
            native: speed(false)?,
            emulated: speed(true)?,
        };
        if let Some(path) = path_for(device.info())
            && let Err(error) = publish(
                &path,
                &[&serde_json::to_vec(&speeds).unwrap_or_default()],
                Keep::AsCache,
            )
        {
            note_uncached("the speed of doubles", &error);
        }
        Ok(speeds)
    }
}

impl Stream {
    /// The device's speeds, from the cache or else measured now. They stay for as long as it is open.
    pub(super) fn f64_speeds(&self) -> Option<F64Speeds> {
        let device = self.device();
        let measure = || {
            // Queued work would slow the measurement.
            let measured = self.finish().and_then(|()| F64Speeds::measure(device));
            measured
                .inspect_err(|error| tracing::warn!(%error, "doubles will not be emulated"))
                .ok()
        };
        let find = || {
            F64Speeds::stored(device.info())
                .or_else(measure)
                .map(|own| (own.order, [own.native, own.emulated]))
        };
        let (order, [native, emulated]) = (*device.0.f64_speeds.get_or_init(find))?;
        Some(F64Speeds {
            version: VERSION,
            order,
            native,
            emulated,
        })
    }
}
