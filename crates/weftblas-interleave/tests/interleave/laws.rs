//! What the laws achieve on simulated devices, in percent of the throughput bound.

use std::time::Duration;

use weftblas_interleave::{Interleave, Law, MAX_DELAY};

use crate::device::{Scenario, Sharing, Simulation};

const AUTO: Interleave = Interleave::AUTO;
const SEEDS: u64 = 5;

fn pipeline(lanes: usize) -> Scenario {
    Scenario::even(lanes, lanes.min(3), 0.1)
}

fn shared(sharing: Sharing, lanes: usize) -> Scenario {
    Scenario {
        sharing,
        ..pipeline(lanes)
    }
}

/// Each seed's result, from a cold start.
fn results(scenario: &Scenario, interleave: Interleave) -> impl Iterator<Item = f64> {
    (0..SEEDS).map(move |seed| Simulation::new(scenario, interleave, seed).run(4000.0))
}

fn mean(scenario: &Scenario, interleave: Interleave) -> f64 {
    results(scenario, interleave).sum::<f64>() / SEEDS as f64
}

#[test]
fn auto_finds_the_gain_and_never_loses_much() {
    let jittery = Scenario {
        jitter: 0.5,
        ..pipeline(2)
    };
    let uneven = Scenario {
        sizes: vec![1.0, 3.0],
        ..pipeline(2)
    };
    let scenarios = [
        ("2 lanes, pipeline", pipeline(2), 85.0),
        ("3 lanes", pipeline(3), 85.0),
        ("8 lanes", pipeline(8), 85.0),
        ("1 ms rounds", Scenario::even(2, 2, 0.001), 85.0),
        ("50% jitter", jittery, 0.0),
        ("uneven lanes, 1:3", uneven, 0.0),
        ("first come, first served", shared(Sharing::InOrder, 3), 0.0),
        ("no contention, 4 lanes", shared(Sharing::Free, 4), 0.0),
        ("lanes thrash", shared(Sharing::Thrashing, 3), 85.0),
    ];
    for (name, scenario, least) in scenarios {
        let [off, classic] = [Interleave::OFF, Interleave::CLASSIC].map(|law| mean(&scenario, law));
        let worst = results(&scenario, AUTO).fold(f64::MAX, f64::min);
        println!("{name}: off {off:.0}, 40 {classic:.0}, auto's worst seed {worst:.1}");
        assert!(worst >= (off - 3.0).max(least), "{name}");
    }
}

/// The rate and p99 of a run that is timed as `weft interleave` times it, for `rounds` round times.
fn timed(scenario: &Scenario, interleave: Interleave, seed: u64, rounds: f64) -> [f64; 2] {
    let mut simulation = Simulation::new(scenario, interleave, seed);
    simulation.run(100.0);
    while !simulation.law.is_settled() {
        assert!(simulation.now < 400.0 * scenario.round());
        simulation.run(1.0);
    }
    [simulation.run(rounds), simulation.p99()]
}

fn noisy_devices() -> impl Iterator<Item = (String, Scenario)> {
    let kinds = [Sharing::InOrder, Sharing::Saturated, Sharing::Free];
    kinds.into_iter().flat_map(|sharing| {
        (2..=4).map(move |lanes| {
            let scenario = Scenario {
                sharing,
                noisy: true,
                ..Scenario::even(lanes, 3, 0.002)
            };
            (format!("{sharing:?}, {lanes} lanes"), scenario)
        })
    })
}

#[test]
fn auto_costs_nothing_where_a_stagger_gains_nothing() {
    for (rounds, seeds) in [(200.0, 40), (5000.0, 3)] {
        for (name, scenario) in noisy_devices() {
            let [off, auto] = [Interleave::OFF, AUTO].map(|interleave| {
                let runs = (0..seeds).map(|seed| timed(&scenario, interleave, seed, rounds));
                runs.fold([0.0; 2], |sum, run| [sum[0] + run[0], sum[1] + run[1]])
            });
            let (rate, p99) = (auto[0] / off[0], auto[1] / off[1]);
            println!("{name}, {rounds} round times: rate {rate:.3}, p99 {p99:.2} of off");
            assert!(rate >= 0.99 && p99 <= 1.2, "{name}");
        }
    }
}

#[test]
fn even_the_first_trials_are_gentle() {
    for (name, scenario) in noisy_devices() {
        let steady = Scenario {
            noisy: false,
            ..scenario
        };
        for seed in 0..SEEDS {
            let [off, auto] = [Interleave::OFF, AUTO].map(|interleave| {
                let mut simulation = Simulation::new(&steady, interleave, seed);
                [simulation.run(150.0), simulation.p99()]
            });
            let (rate, p99) = (auto[0] / off[0], auto[1] / off[1]);
            assert!(rate >= 0.97 && p99 <= 1.2, "{name}: {rate}, {p99}");
        }
    }
}

#[test]
fn trials_grow_rare_once_a_setting_has_held() {
    let mut simulation = Simulation::new(&shared(Sharing::Free, 3), AUTO, 0);
    let mut delayed_share = |rounds| {
        simulation.run(rounds);
        let delayed = simulation.bookings.iter().filter(|(_, delay)| *delay > 0.0);
        delayed.count() as f64 / simulation.bookings.len() as f64
    };
    let [early, late] = [4000.0, 30_000.0].map(&mut delayed_share);
    assert!(0.0 < late && late < early / 3.0, "{early}, then {late}");
}

#[test]
fn auto_settles_within_two_hundred_round_times() {
    for (scenario, least) in [
        (pipeline(2), 88.0),
        (pipeline(3), 85.0),
        (shared(Sharing::InOrder, 3), 94.0),
        (shared(Sharing::Free, 4), 97.0),
    ] {
        for seed in 0..SEEDS {
            let mut simulation = Simulation::new(&scenario, AUTO, seed);
            assert!(!simulation.law.is_settled());
            simulation.run(200.0);
            assert!(simulation.law.is_settled());
            let percent = simulation.run(150.0);
            assert!(percent >= least, "{percent} is below {least}");
        }
    }
}

#[test]
fn auto_follows_changes_of_work_and_of_lanes() {
    let mut simulation = Simulation::new(&shared(Sharing::Thrashing, 3), AUTO, 0);
    simulation.run(1000.0);
    assert_eq!(simulation.law.stagger(), 1.0);

    simulation.scenario = Scenario::even(3, 3, 0.002);
    simulation.run(400.0);
    assert!(simulation.run(500.0) > 85.0);

    simulation.scenario = Scenario::even(3, 2, 0.05);
    simulation.remove_lane();
    simulation.run(100.0);
    assert!(simulation.run(500.0) > 85.0);
}

#[test]
fn auto_loses_little_on_a_device_that_others_interrupt() {
    for scenario in [shared(Sharing::InOrder, 2), shared(Sharing::Free, 4)] {
        let [off, auto] = [Interleave::OFF, AUTO].map(|interleave| {
            let mut simulation = Simulation::new(&scenario, interleave, 0);
            let (mut rng, mut work) = (fastrand::Rng::with_seed(0), 0.0);
            for _ in 0..2000 {
                let begun = simulation.now;
                work += simulation.run(10.0 * rng.f64()) * (simulation.now - begun);
                simulation.stall(3.0 * rng.f64() * scenario.round());
            }
            work / simulation.now
        });
        println!("off {off:.1}, auto {auto:.1}");
        assert!(auto > 0.9 * off);
    }
}

#[test]
fn delays_stay_bounded_after_a_stall() {
    for interleave in [AUTO, Interleave::CLASSIC, Interleave::percent(100).unwrap()] {
        for lanes in [2, 3, 8] {
            let mut simulation = Simulation::new(&Scenario::even(lanes, 2, 0.01), interleave, 1);
            let longest = |simulation: &Simulation| {
                (simulation.bookings.iter()).fold(0.0, |longest, (_, delay)| delay.max(longest))
            };
            let before = simulation.run(600.0);
            let usual = longest(&simulation);
            simulation.stall(30.0);
            let after = simulation.run(600.0);
            let delay = longest(&simulation);
            assert!(delay <= 2.0 * usual, "{interleave}: {delay} after {usual}");
            assert!(after > before - 5.0, "{interleave}: {after} after {before}");
        }
    }
}

#[test]
fn a_percentage_spaces_starts_by_that_share_of_the_round() {
    for (percent, lanes) in [(40, 3), (40, 8), (75, 2), (100, 2)] {
        let scenario = Scenario {
            jitter: 0.0,
            ..shared(Sharing::Free, lanes)
        };
        let mut simulation = Simulation::new(&scenario, Interleave::percent(percent).unwrap(), 0);
        simulation.run(20.0);
        simulation.run(300.0);
        let setting = f64::from(percent) / 100.0;
        for pair in simulation.bookings.windows(2) {
            let share = (pair[1].0 - pair[0].0) / scenario.round();
            assert!((share - setting).abs() <= 0.0501, "{percent}: {share}");
        }
        // The same long delay every round makes the share give way.
        assert!(simulation.law.stagger() < setting - 0.01);
    }
}

#[test]
fn off_and_a_single_lane_are_never_delayed() {
    let full = Interleave::percent(100).unwrap();
    for (interleave, lanes) in [(Interleave::OFF, 3), (AUTO, 1), (full, 1)] {
        let mut simulation = Simulation::new(&pipeline(lanes), interleave, 0);
        simulation.run(200.0);
        assert!(simulation.bookings.iter().all(|&(_, delay)| delay == 0.0));
    }
}

#[test]
fn no_order_of_events_breaks_the_cap_on_a_delay() {
    let mut rng = fastrand::Rng::with_seed(3);
    for interleave in [AUTO, Interleave::CLASSIC] {
        let (mut law, mut now) = (Law::new(interleave), Duration::ZERO);
        let mut lanes = vec![law.join()];
        for _ in 0..50_000 {
            let lane = lanes[rng.usize(..lanes.len())];
            let step = Duration::from_nanos(1 << rng.u32(..36)) * rng.u32(..2);
            now += step;
            match rng.u32(..1000) {
                0 => lanes.push(law.join()),
                1 => law.leave(lane),
                2 => law.pause(lane),
                3..500 => assert!((now..=now + MAX_DELAY).contains(&law.book(lane, now))),
                _ => law.finish(lane, now - step, now, f64::from(rng.u8(..3))),
            }
        }
    }
}

#[test]
fn the_setting_is_auto_or_a_whole_percentage() {
    for text in ["auto", "0", "40", "100"] {
        assert_eq!(text.parse::<Interleave>().unwrap().to_string(), text);
    }
    for text in ["101", "-1", "0.4", "40.0", "4000", "", "fast"] {
        let message = text.parse::<Interleave>().unwrap_err().to_string();
        assert!(message.contains("`interleave`") && message.contains("0 to 100"));
    }
}
