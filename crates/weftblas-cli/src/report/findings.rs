//! What a report says. The JSON is [`Findings`], and the page shows the same.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weftblas::DeviceInfo;
use weftblas::internals::db::{DeviceName, DeviceRows};

use super::redact::Redactor;
use crate::output::{count, shorten};

#[derive(Serialize)]
pub struct Findings {
    pub version: &'static str,
    pub system: String,
    pub budget_seconds: f64,
    pub seconds: f64,
    /// There is none if the driver crashed or hung as it started.
    pub device: Option<Facts>,
    /// Wrong results, errors, crashes and hangs.
    pub problems: Vec<Problem>,
    /// What is missing through no fault in a result: a failed probe, another library, lack of time.
    pub notes: Vec<Problem>,
    pub check: Check,
    pub tuning: Option<Tuning>,
    pub timings: Vec<Timing>,
    pub rows: Vec<DeviceRows>,
}

#[derive(Serialize, Deserialize)]
pub struct Facts {
    pub name: String,
    pub platform: String,
    pub driver: String,
    pub in_database: DeviceName,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub shares_host_memory: bool,
    pub local_memory_bytes: u64,
    pub max_group_size: usize,
    pub has_f64: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub job: String,
    pub cause: String,
}

#[derive(Default, Serialize)]
pub struct Check {
    /// All that a quick check has, whether or not the budget reached them.
    pub cases: usize,
    pub passed: usize,
    pub declined: usize,
    pub failed: usize,
    /// By routine, kernel and type.
    pub subjects: BTreeMap<String, Tally>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Tuning {
    pub summary: String,
    /// The rows of `weft tune`'s table.
    pub table: Vec<Vec<String>>,
    /// Candidates that the tuner tried and threw out.
    pub rejected: Vec<Problem>,
}

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub case: String,
    pub seconds: f64,
    pub speed: String,
    pub configuration: Option<String>,
    /// Our speed as a multiple of each other library's.
    pub ratios: BTreeMap<String, f64>,
}

impl Facts {
    pub fn of(info: &DeviceInfo) -> Self {
        Self {
            name: info.name.clone(),
            platform: info.platform.clone(),
            driver: info.driver.clone(),
            in_database: DeviceName::of(info),
            compute_units: info.compute_units,
            memory_bytes: info.global_memory,
            shares_host_memory: info.shares_host_memory,
            local_memory_bytes: info.local_memory,
            max_group_size: info.max_group_size,
            has_f64: info.has_f64,
        }
    }
}

impl Problem {
    pub fn new(job: &str, cause: impl Into<String>) -> Self {
        Self {
            job: job.into(),
            cause: cause.into(),
        }
    }
}

impl Check {
    pub fn add(&mut self, subject: &str, passed: usize, failed: usize) {
        let tally = self.subjects.entry(subject.into()).or_default();
        (tally.passed, tally.failed) = (tally.passed + passed, tally.failed + failed);
        (self.passed, self.failed) = (self.passed + passed, self.failed + failed);
    }

    pub fn sentence(&self) -> String {
        let Self { passed, failed, .. } = *self;
        let ran = passed + failed + self.declined;
        match ran {
            0 => "Nothing was checked.".into(),
            _ => format!(
                "Checked {ran} of the quick check's {}: {passed} passed and {failed} failed.",
                count(self.cases, "case")
            ),
        }
    }
}

impl Findings {
    pub fn new(budget: Duration) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            system: format!("{OS} on {ARCH}"),
            budget_seconds: budget.as_secs_f64(),
            seconds: 0.0,
            device: None,
            problems: Vec::new(),
            notes: Vec::new(),
            check: Check::default(),
            tuning: None,
            timings: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Whether there was nothing to do.
    pub fn is_empty(&self) -> bool {
        (self.problems.is_empty() && self.notes.is_empty() && self.check.subjects.is_empty())
            && (self.tuning.is_none() && self.timings.is_empty())
    }

    /// The report in a few sentences.
    pub fn verdict(&self) -> Vec<String> {
        let rows = self.rows.iter().map(|device| device.rows.len()).sum();
        let first = self.problems.first().map(|Problem { job, cause }| {
            let problems = count(self.problems.len(), "problem");
            format!("Found {problems}. The first was in {job}: {cause}")
        });
        let amounts = format!(
            "Timed {}. The page has {} to share.",
            count(self.timings.len(), "call"),
            count(rows, "tuning row")
        );
        Vec::from_iter(first.into_iter().chain([self.check.sentence(), amounts]))
    }

    /// Covers every text that a driver, a compiler or the system has had a hand in.
    pub fn redact(&mut self, redactor: &Redactor) {
        let mut rejected = Vec::new();
        if let Some(tuning) = &mut self.tuning {
            rejected.extend(&mut tuning.rejected);
            // The last column says why a shape was not stored.
            let remarks = tuning.table.iter_mut().flat_map(|row| row.last_mut());
            remarks.for_each(|remark| *remark = redactor.message(remark));
        }
        for Problem { cause, .. } in
            (self.problems.iter_mut().chain(&mut self.notes)).chain(rejected)
        {
            *cause = shorten(&redactor.message(cause));
        }
        let (mut names, mut devices) = (Vec::new(), Vec::new());
        if let Some(facts) = &mut self.device {
            names.extend([&mut facts.name, &mut facts.platform, &mut facts.driver]);
            devices.push(&mut facts.in_database);
        }
        for DeviceRows { device, rows } in &mut self.rows {
            names.extend(rows.iter_mut().map(|row| &mut row.driver));
            devices.push(device);
        }
        for device in devices {
            names.extend([
                &mut device.name,
                &mut device.vendor,
                &mut device.architecture,
            ]);
        }
        (names.into_iter()).for_each(|name| *name = redactor.name(name));
    }
}
