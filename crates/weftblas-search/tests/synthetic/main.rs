//! How near the search comes to the optimum of made-up kernels that are hard to tune.

mod kernel;

use std::ops::Range;

use kernel::{Kernel, TERRAINS, Terrain};
use weftblas_search::Search;

/// The search's constants were chosen on the kernels with seeds below 120.
const HELD_OUT: u64 = 1000;

/// The fraction of the optimum's speed after 100 trials in batches of four, from a cold start.
fn reached(kernel: &Kernel, seed: u64) -> f64 {
    let mut search = Search::new(kernel.space.clone(), seed);
    for _ in 0..25 {
        for point in search.ask(4) {
            let time = kernel.times[&point];
            search.tell(point, time);
        }
    }
    let optimum = kernel.times.values().flatten().copied().reduce(f64::min);
    optimum.unwrap() / search.best().unwrap().1
}

fn mean(terrain: Terrain, seeds: Range<u64>) -> f64 {
    let count = seeds.clone().count() as f64;
    let fractions = seeds.map(|seed| reached(&Kernel::new(terrain, seed), seed));
    fractions.sum::<f64>() / count
}

#[test]
fn comes_near_the_optimum_on_every_terrain() {
    let means = TERRAINS.map(|terrain| mean(terrain, HELD_OUT..HELD_OUT + 12));
    assert!(means.iter().all(|&mean| mean > 0.88), "{means:?}");
    assert!(means.iter().sum::<f64>() / 4.0 > 0.94, "{means:?}");
}

#[test]
#[ignore = "prints the figures of docs/tuning.md"]
fn figures() {
    for terrain in TERRAINS {
        let [fitted, held_out] = [0, HELD_OUT].map(|first| mean(terrain, first..first + 100));
        println!("{terrain:?}: fitted {fitted:.3}, held out {held_out:.3}");
        assert!(held_out > 0.9);
    }
}
