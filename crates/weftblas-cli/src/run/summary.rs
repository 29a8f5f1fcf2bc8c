//! What `weft run` says when the program has ended.

use std::collections::BTreeMap;

use weftblas_run::{Calls, Place, Totals, headline};

use crate::output::figure;

/// A line names this many routines, and counts the rest.
const MOST_NAMED: usize = 8;

pub fn text(totals: &Totals) -> String {
    if totals.offloaded == 0 && totals.forwarded == 0 {
        let cause = match totals.programs {
            0 => {
                "The library was never loaded: most likely the program is linked statically, or is set-user-ID."
            }
            _ => {
                "If the program made any, most likely its BLAS is linked into it or opened by name \
                 (as in PyTorch and Julia), or it ran in a process that lacks LD_PRELOAD."
            }
        };
        return format!("weftblas: no BLAS or LAPACK call reached it. {cause}");
    }

    let mut places = BTreeMap::<&Place, Vec<&Calls>>::new();
    for calls in &totals.routines {
        places.entry(&calls.place).or_default().push(calls);
    }
    let (mut devices, mut lines) = (Vec::new(), Vec::new());
    for (place, routines) in places {
        let seconds = figure(routines.iter().map(|calls| calls.seconds).sum());
        let listed = list(&routines);
        match place {
            Place::Device { index, name } => {
                devices.push(name.as_str());
                lines.push(format!("{seconds} s on device {index}: {listed}"));
            }
            Place::Host { reason } => {
                lines.push(format!(
                    "{seconds} s of large calls on the host: {listed}\n    because {reason}"
                ));
            }
            Place::Nowhere => {}
        }
    }
    if totals.racing_seconds > 0.0 {
        let seconds = figure(totals.racing_seconds);
        lines.push(format!(
            "{seconds} s timing the device against the host, which later runs need not repeat"
        ));
    }
    if totals.routines.is_empty() {
        lines.push("every call was too small for a device to be faster".into());
    }
    devices.dedup();
    lines.insert(0, headline(totals.offloaded, &devices, totals.forwarded));
    format!("weftblas: {}", lines.join("\n  "))
}

fn list(routines: &[&Calls]) -> String {
    let (named, rest) = routines.split_at(routines.len().min(MOST_NAMED));
    let named = named
        .iter()
        .map(|row| format!("{} {}", row.calls, row.routine));
    let others: u64 = rest.iter().map(|row| row.calls).sum();
    Vec::from_iter(named.chain((others > 0).then(|| format!("{others} more")))).join(", ")
}
