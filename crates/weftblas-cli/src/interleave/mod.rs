//! `weft interleave`.

mod advice;
mod config;
mod gemm;
mod measure;
mod page;
mod results;
mod scrypt;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use weftblas::interleave::{Setup, search};
use weftblas::{Device, Interleave};

use crate::Globals;
use crate::output::{self, say};
use config::{LaneConfig, MAX_BATCH, MAX_LANES};
use measure::Setting;
use results::{Outcome, ResultTable};
use workload::{Kind, Worker, Workload};

/// Lanes, unless they are given or a search has been stored.
const LANES: usize = 3;
const MOST_LANES_SEARCHED: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// What each lane runs
    #[arg(long, default_value = "gemm", ignore_case = true)]
    workload: Kind,
    /// Lanes on the device, or several numbers to compare [default: as --search found, else 3]
    #[arg(long, value_name = "N", value_delimiter = ',', allow_negative_numbers = true, value_parser = count::<MAX_LANES>)]
    lanes: Vec<usize>,
    /// Run only this setting [default: compare one lane, off, 40 and auto]
    #[arg(long, value_name = "auto|0..100", allow_negative_numbers = true)]
    interleave: Option<Interleave>,
    /// The length of each run, after auto has settled
    #[arg(long, value_name = "S", default_value = "1", allow_negative_numbers = true, value_parser = seconds)]
    seconds: Duration,
    /// Run each setting this often, in turns, and report the run with the median rate
    #[arg(long, value_name = "N", default_value = "1", value_parser = count::<1000>)]
    runs: usize,
    /// Vectors or hashes in a round [default: as --search found, else by the device]
    #[arg(long, value_name = "N", value_parser = count::<MAX_BATCH>)]
    batch: Option<usize>,
    /// The order of gemm's matrix: wider means more arithmetic a byte [default: 2048; on a CPU 256]
    #[arg(long, value_name = "N", value_parser = count::<16384>)]
    width: Option<usize>,
    /// Also compare phase gates; with one setting, add them to it
    #[arg(long)]
    gates: bool,
    /// Also compare one lane with twice the batch
    #[arg(long, conflicts_with = "interleave")]
    double_batch: bool,
    /// First find the best lanes and batch, and store them in the tuning database
    #[arg(long, conflicts_with_all = ["lanes", "config"])]
    search: bool,
    /// A TOML file of devices, each with its lanes and its interleave
    #[arg(long, value_name = "FILE", conflicts_with_all = ["lanes", "batch"])]
    config: Option<PathBuf>,
    /// Also write the results and a timeline as one HTML page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

fn count<const MOST: usize>(text: &str) -> Result<usize> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number| (1..=MOST).contains(number));
    number.with_context(|| format!("it must be a whole number from 1 to {MOST}"))
}

fn seconds(text: &str) -> Result<Duration> {
    let number = text.trim_end_matches('s').parse().ok();
    let number = number.filter(|number| (0.01..=86_400.0).contains(number));
    number
        .map(Duration::from_secs_f64)
        .context("it must be from 0.01 to 86400")
}

/// A device, with all the lanes that any setting uses.
struct Testbed {
    device: Device,
    workload: Box<dyn Workload>,
    lanes: Vec<LaneConfig>,
    interleave: Option<Interleave>,
}

impl Args {
    fn testbed(&self, device: Device) -> Result<Testbed> {
        Ok(Testbed {
            workload: self.workload.open(&device, self.width)?,
            device,
            lanes: Vec::new(),
            interleave: self.interleave,
        })
    }

    fn testbeds(&self, globals: &Globals) -> Result<Vec<Testbed>> {
        let Some(path) = &self.config else {
            return Ok(vec![self.testbed_from_flags(globals.open_device()?)?]);
        };
        let selector = globals.device.as_deref().unwrap_or_default();
        let configs = config::read(path, &Device::list()?, selector)?;
        let mut lanes = configs.iter().flat_map(|config| &config.lanes);
        if self.workload == Kind::Gemm && lanes.any(|lane| lane.work_group.is_some()) {
            say!("`work_group` is not used: gemm's comes from the tuning database");
        }
        let testbed = |config: config::DeviceConfig| {
            Ok(Testbed {
                lanes: config.lanes,
                interleave: self.interleave.or(config.interleave),
                ..self.testbed(Device::open(&config.index.to_string())?)?
            })
        };
        configs.into_iter().map(testbed).collect()
    }

    fn testbed_from_flags(&self, device: Device) -> Result<Testbed> {
        let mut testbed = self.testbed(device)?;
        let given = self.lanes.iter().copied().max();
        let found = match (self.search, given.or(self.batch)) {
            (true, _) => Some(self.search(&testbed)?),
            (false, None) => (testbed.device.stored_lanes(&testbed.workload.name()))
                .filter(|found| found.lanes <= MAX_LANES && found.batch <= MAX_BATCH),
            (false, Some(_)) => None,
        };
        let lane = LaneConfig {
            batch: found.map(|found| found.batch).or(self.batch),
            work_group: None,
        };
        testbed.lanes = vec![lane; given.or(found.map(|found| found.lanes)).unwrap_or(LANES)];
        Ok(testbed)
    }

    fn search(&self, testbed: &Testbed) -> Result<Setup> {
        let (device, workload) = (&testbed.device, &*testbed.workload);
        let first = self.batch.unwrap_or(workload.default_batch());
        workload::check_room(device, workload, &[first])?;
        let found = search(
            MOST_LANES_SEARCHED,
            first,
            |Setup { lanes, batch, .. }| {
                if workload::check_room(device, workload, &vec![batch; lanes]).is_err() {
                    return Ok(None);
                }
                let lane = LaneConfig {
                    batch: Some(batch),
                    work_group: None,
                };
                let workers = workload::workers(device, workload, &vec![lane; lanes])?;
                let setting = Setting {
                    lanes: 0..lanes,
                    interleave: self.interleave.unwrap_or_default(),
                    gates: false,
                };
                let run = &measure::run(&mut [workers], &[setting], self.seconds)?[0];
                ensure!(run.verified, "{lanes} lanes of {batch} gave a wrong result");
                let rate = run.statistics.device.rate;
                say!(
                    "{lanes} lanes of {batch}: {} {}",
                    output::figure(rate),
                    self.workload.unit()
                );
                Ok(Some(rate))
            },
        )?;
        device.store_lanes(&workload.name(), &found)?;
        let (best, _) = found[0];
        say!("Stored: {} lanes of {}", best.lanes, best.batch);
        Ok(best)
    }

    /// What a device runs, in order. Every device gets as many settings.
    fn settings(&self, testbed: &mut Testbed, compares: bool) -> Vec<Setting> {
        let all = testbed.lanes.len();
        let counts = if self.lanes.is_empty() {
            &[all]
        } else {
            &self.lanes[..]
        };
        let setting = |lanes, interleave, gates| Setting {
            lanes,
            interleave,
            gates,
        };
        if !compares {
            let given =
                |&count| setting(0..count, testbed.interleave.unwrap_or_default(), self.gates);
            return counts.iter().map(given).collect();
        }
        let mut settings = vec![setting(0..1, Interleave::OFF, false)];
        if self.double_batch {
            let batch = testbed.lanes[0]
                .batch
                .unwrap_or(testbed.workload.default_batch());
            testbed.lanes.push(LaneConfig {
                batch: Some(2 * batch),
                ..testbed.lanes[0]
            });
            settings.push(setting(all..all + 1, Interleave::OFF, false));
        }
        for &count in counts {
            let staggers = [Interleave::OFF, Interleave::CLASSIC, Interleave::AUTO];
            settings.extend(staggers.map(|interleave| setting(0..count, interleave, false)));
            settings.extend(self.gates.then(|| setting(0..count, Interleave::OFF, true)));
        }
        settings
    }

    /// Each device's outcomes.
    fn measure(&self, testbeds: &mut [Testbed]) -> Result<Vec<Vec<Outcome>>> {
        let compares = testbeds.iter().all(|testbed| testbed.interleave.is_none());
        let settings: Vec<_> = testbeds
            .iter_mut()
            .map(|testbed| self.settings(testbed, compares))
            .collect();
        let workers = |testbed: &Testbed| {
            workload::workers(&testbed.device, &*testbed.workload, &testbed.lanes)
        };
        let mut workers: Vec<Vec<Box<dyn Worker>>> =
            testbeds.iter().map(workers).collect::<Result<_>>()?;
        let count = settings[0].len();
        let least = self.seconds.mul_f64((count * self.runs) as f64);
        say!("Running {} for at least {least:.1?}", self.workload.name());

        // Settings take turns, so that a drifting clock or temperature meets them all.
        let mut runs: Vec<Vec<_>> = (0..count * testbeds.len()).map(|_| Vec::new()).collect();
        for turn in (0..count).cycle().take(count * self.runs) {
            let current: Vec<_> = settings.iter().map(|each| each[turn].clone()).collect();
            let measured = measure::run(&mut workers, &current, self.seconds)?;
            for (device, run) in measured.into_iter().enumerate() {
                runs[device * count + turn].push(run);
            }
        }
        let mut runs = runs.into_iter();
        let outcomes =
            testbeds
                .iter()
                .zip(&settings)
                .zip(&workers)
                .map(|((testbed, settings), workers)| {
                    let outcome = |(setting, runs): (&Setting, _)| {
                        let batches = workers[setting.lanes.clone()]
                            .iter()
                            .map(|worker| worker.batch());
                        Outcome::new(
                            self.workload,
                            testbed.device.info(),
                            setting,
                            batches.collect(),
                            runs,
                        )
                    };
                    settings.iter().zip(&mut runs).map(outcome).collect()
                });
        Ok(outcomes.collect())
    }
}

pub fn run(globals: &Globals, args: Args) -> Result<()> {
    if let Some(path) = &args.report {
        crate::destination::claim(path)?;
    }
    ensure!(
        args.width.is_none() || args.workload == Kind::Gemm,
        "--width is for the gemm workload"
    );
    let devices = args.measure(&mut args.testbeds(globals)?)?;
    if globals.json {
        output::print_json(&devices.iter().flatten().collect::<Vec<_>>())?;
    } else {
        for outcomes in &devices {
            let results = ResultTable::new(args.workload, outcomes);
            output::print(format!(
                "{} on {}",
                args.workload.name(),
                outcomes[0].device
            ))?;
            output::print_table(output::table(results.header).add_rows(results.rows))?;
            results.notes.iter().try_for_each(output::print)?;
        }
    }
    if let Some(path) = &args.report {
        page::write(path, args.workload, &devices)?;
    }
    let verified = devices.iter().flatten().all(|outcome| outcome.verified);
    ensure!(verified, "the device gave a wrong result");
    Ok(())
}
