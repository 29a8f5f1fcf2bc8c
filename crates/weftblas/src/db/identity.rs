//! Telling whether two descriptions mean one device, however drivers and people spell them.

use std::fmt;

use serde::{Deserialize, Serialize};
use weftblas_cl::{DeviceInfo, DeviceKind};

/// CLBlast keeps this many characters of a name.
const CUT: usize = 50;

/// Each vendor, with the words that its spellings begin with.
const VENDORS: &[(&str, &[&str])] = &[
    ("amd", &["amd", "advanced", "authenticamd", "ati"]),
    ("apple", &["apple"]),
    ("arm", &["arm"]),
    ("imagination", &["imagination"]),
    ("intel", &["intel", "genuineintel"]),
    ("nvidia", &["nvidia"]),
    ("qualcomm", &["qualcomm"]),
];

/// Words that some drivers put before a name and others do not.
const PREFIXES: &[&str] = &[
    "pthread", "cpu", "amd", "ati", "arm", "intel", "nvidia", "qualcomm",
];

/// Parts of drivers, whose versions some put in a device's name or architecture.
const SOFTWARE: &[&str] = &[
    "aco", "drm", "driver", "llvm", "mesa", "opencl", "radeonsi", "radv", "vulkan",
];

/// A device as its driver names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeviceName {
    /// `GPU`, `CPU` or `Accelerator`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its maker.
    pub vendor: String,
    /// As [`DeviceInfo::architecture`].
    #[serde(default)]
    pub architecture: String,
    /// The product.
    pub name: String,
}

impl DeviceName {
    /// The names of `info`.
    pub fn of(info: &DeviceInfo) -> Self {
        let kind = match info.kind {
            DeviceKind::Gpu => "GPU",
            DeviceKind::Cpu => "CPU",
            _ => "Accelerator",
        };
        Self {
            kind: kind.into(),
            vendor: info.vendor.clone(),
            architecture: info.architecture.clone(),
            name: info.name.clone(),
        }
    }

    /// Its type, if that is one of the three.
    pub fn device_kind(&self) -> Option<DeviceKind> {
        match words(&self.kind).concat().as_str() {
            "gpu" => Some(DeviceKind::Gpu),
            "cpu" => Some(DeviceKind::Cpu),
            "accelerator" => Some(DeviceKind::Accelerator),
            _ => None,
        }
    }

    /// The vendor that its name or architecture gives away.
    pub fn implied_vendor(&self) -> Option<&'static str> {
        let architecture = self.identity().architecture;
        let makers = [("sm", "nvidia"), ("gfx", "amd")];
        let maker = makers
            .iter()
            .find(|(prefix, _)| architecture.starts_with(prefix));
        known_vendor(&words(&self.name)).or(maker.map(|(_, vendor)| *vendor))
    }

    /// Whether both name one device. What either leaves empty, but for the name, matches anything.
    pub fn matches(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.identity(), other.identity());
        let agree = |a: &str, b: &str| a == b || a.is_empty() || b.is_empty();
        // A cut may have fallen just after a space, which is then trimmed.
        let was_cut = |device: &Self| {
            (CUT - 1..=CUT).contains(&device.name.trim().len())
                && driver_note(&device.name).is_none()
        };
        let same_name = ours.name == theirs.name
            || (was_cut(self) && theirs.name.starts_with(&ours.name))
            || (was_cut(other) && ours.name.starts_with(&theirs.name));
        same_name
            && !ours.name.is_empty()
            && agree(&ours.kind, &theirs.kind)
            && agree(&ours.vendor, &theirs.vendor)
            && agree(&ours.architecture, &theirs.architecture)
    }

    pub(super) fn identity(&self) -> Identity {
        // AMD appends build features: `gfx906:sramecc+:xnack-`.
        let chip = self.architecture.split(':').next().unwrap_or_default();
        let architecture = unversioned(chip).concat();
        // A bracket that a cut has left open may have held a driver's note too.
        let open = (self.name.rfind('(')).filter(|&at| at > 0 && !self.name[at..].contains(')'));
        let end = driver_note(&self.name).or(open);
        let mut name = unversioned(&self.name[..end.unwrap_or(self.name.len())]);
        let prefixes = name
            .iter()
            .take_while(|word| PREFIXES.contains(&word.as_str()))
            .count();
        name.drain(..prefixes.min(name.len().saturating_sub(1)));
        Identity {
            kind: words(&self.kind).concat(),
            vendor: vendor(&self.vendor),
            architecture: if architecture == "default" {
                String::new()
            } else {
                architecture
            },
            name: name.concat(),
        }
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [&self.kind, &self.vendor, &self.architecture].map(|fact| fact.trim());
        let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        let name = if self.name.trim().is_empty() {
            "unnamed"
        } else {
            self.name.trim()
        };
        write!(f, "{name} ({})", facts.join(", "))
    }
}

/// A device's names without their spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub kind: String,
    pub vendor: String,
    pub architecture: String,
    pub name: String,
}

/// The one spelling of a vendor.
pub(super) fn vendor(spelling: &str) -> String {
    let words = words(spelling);
    known_vendor(&words).map_or_else(|| words.concat(), Into::into)
}

fn known_vendor(words: &[String]) -> Option<&'static str> {
    let first = words.first()?.as_str();
    Some(
        VENDORS
            .iter()
            .find(|(_, starts)| starts.contains(&first))?
            .0,
    )
}

/// Where a note such as Mesa's `(POLARIS10, DRM 3.40.0, 5.10.0, LLVM 11.0.1)` begins.
fn driver_note(name: &str) -> Option<usize> {
    let names_software = |&at: &usize| {
        let note = name[at + 1..].split(['(', ')']).next().unwrap_or_default();
        (words(note).iter()).any(|word| SOFTWARE.contains(&word.as_str()))
    };
    let brackets = name.match_indices('(').map(|(at, _)| at);
    brackets.filter(|&at| at > 0).find(names_software)
}

/// The words of `text` but for versions such as `Vulkan 1.3` and `OpenCL C 2.0`.
fn unversioned(text: &str) -> Vec<String> {
    let (mut words, mut in_version) = (words(text), false);
    words.retain(|word| {
        let continues = word == "c" || word.bytes().all(|byte| byte.is_ascii_digit());
        in_version = SOFTWARE.contains(&word.as_str()) || (in_version && continues);
        !in_version
    });
    words
}

/// Lower-case words, without punctuation or trade marks.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !matches!(*word, "" | "r" | "tm"))
        .map(Into::into)
        .collect()
}
