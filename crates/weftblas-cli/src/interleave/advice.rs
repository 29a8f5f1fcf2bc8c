//! The closing sentence: which setting to use, and what it gains.

use weftblas::Interleave;

/// Runs of one setting differ by this much, even where too few were made to show it.
const LEAST_NOISE: f64 = 0.03;

/// A setting that was measured.
pub struct Choice {
    pub lanes: usize,
    pub batch: usize,
    pub interleave: Interleave,
    pub gates: bool,
    pub rate: f64,
    /// How far its runs lay from that rate, as a fraction of it.
    pub spread: f64,
}

impl Choice {
    fn noise(&self, other: &Self) -> f64 {
        self.spread.hypot(other.spread).max(LEAST_NOISE)
    }

    fn beats(&self, other: &Self) -> bool {
        self.rate > other.rate * (1.0 + self.noise(other))
    }

    fn setting(&self) -> String {
        match (self.interleave, self.gates) {
            (Interleave::OFF, true) => "phase gates".into(),
            (Interleave::OFF, false) => "interleave off".into(),
            (Interleave::AUTO, false) => "interleave auto (the default)".into(),
            (setting, true) => format!("interleave {setting} and phase gates"),
            (setting, false) => format!("interleave {setting}"),
        }
    }
}

/// Recommends the simplest of `choices` that none beats by more than the noise.
pub fn advice(choices: &[Choice]) -> String {
    let unbeaten = |choice: &&Choice| !choices.iter().any(|other| other.beats(choice));
    let effort = |choice: &&Choice| {
        let is_default = choice.interleave == Interleave::AUTO;
        (choice.lanes, choice.batch, choice.gates, !is_default)
    };
    let ([first, _, ..], Some(best)) =
        (choices, choices.iter().filter(unbeaten).min_by_key(effort))
    else {
        return "Only one setting was run. To compare several, do not set `interleave`.".into();
    };
    if best.lanes == 1 {
        return match best.batch == first.batch {
            true => "Use one lane: nothing else that was run gains more than the noise.".into(),
            false => format!(
                "Use one lane with a batch of {}: it is {:.2} times as fast as with {}.",
                best.batch,
                best.rate / first.rate,
                first.batch
            ),
        };
    }

    let mut reasons = Vec::new();
    if let Some(single) = choices.iter().find(|choice| choice.lanes == 1) {
        let gain = best.rate / single.rate;
        reasons.push(format!("it is {gain:.2} times as fast as one lane"));
    }
    let rival = match (best.interleave, best.gates) {
        (Interleave::OFF, false) => Interleave::AUTO,
        _ => Interleave::OFF,
    };
    let is_rival = |other: &&Choice| {
        (other.lanes, other.interleave, other.gates) == (best.lanes, rival, false)
    };
    if let Some(other) = choices.iter().find(is_rival) {
        let name = if rival == Interleave::OFF {
            "off"
        } else {
            "auto"
        };
        let percent = 100.0 * (best.rate / other.rate - 1.0);
        reasons.push(match best.beats(other) {
            true => format!("it gains {percent:.0}% over {name}"),
            false => format!(
                "its difference from {name} is noise (under {:.0}%)",
                100.0 * best.noise(other)
            ),
        });
    }
    if reasons.is_empty() {
        reasons.push("no other number of lanes gains more than the noise".into());
    }
    let (lanes, setting) = (best.lanes, best.setting());
    format!(
        "Use {lanes} lanes with {setting}: {}.",
        reasons.join(", and ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advise(spread: f64, runs: &[(usize, &str, f64)]) -> String {
        let choice = |&(lanes, setting, rate): &(usize, &str, f64)| Choice {
            lanes,
            batch: if setting == "double" { 128 } else { 64 },
            interleave: setting.parse().unwrap_or(Interleave::OFF),
            gates: setting == "gates",
            rate,
            spread,
        };
        advice(&Vec::from_iter(runs.iter().map(choice)))
    }

    #[test]
    fn names_the_simplest_setting_that_is_not_clearly_beaten() {
        let three = |spread, [off, classic, auto]: [f64; 3]| {
            let runs = [(3, "off", off), (3, "40", classic), (3, "auto", auto)];
            advise(
                spread,
                &[&[(1, "off", 1.0), (2, "auto", 1.1)], &runs[..]].concat(),
            )
        };
        assert_eq!(
            three(0.0, [2.02, 2.04, 2.0]),
            "Use 3 lanes with interleave auto (the default): it is 2.00 times as fast as one \
             lane, and its difference from off is noise (under 3%)."
        );
        assert!(three(0.0, [2.0, 2.0, 2.2]).ends_with("gains 10% over off."));
        assert!(three(0.1, [2.0, 2.0, 2.2]).ends_with("from off is noise (under 14%)."));
        assert!(three(0.0, [2.2, 2.0, 2.0]).ends_with("gains 10% over auto."));
        assert!(three(0.0, [2.0, 2.2, 2.0]).starts_with("Use 3 lanes with interleave 40:"));
        assert!(three(0.0, [1.12; 3]).starts_with("Use 2 lanes"));
        assert!(three(0.1, [1.12; 3]).starts_with("Use one lane: "));

        let gated = [(2, "off", 1.0), (2, "auto", 1.0), (2, "gates", 1.5)];
        let expected = "Use 2 lanes with phase gates: it gains 50% over off.";
        assert_eq!(advise(0.0, &gated), expected);
        let doubled = [(1, "off", 1.0), (1, "double", 1.3), (2, "auto", 1.3)];
        assert!(advise(0.0, &doubled).starts_with("Use one lane with a batch of 128"));
        assert!(advise(0.0, &[(3, "40", 1.0)]).starts_with("Only one setting"));
    }
}
