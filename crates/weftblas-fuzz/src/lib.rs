//! Runs one test of a reader on seeded mutations, or, when `scripts/fuzz` builds it, under libFuzzer.
//!
//! So a fuzz target is an ordinary test beside private code, and needs no public way in.
#![allow(unexpected_cfgs)]

#[cfg(fuzzing)]
mod guided;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;

/// Numbers at the edges of the types that readers use, and marks that mean something to them.
const WORDS: &[&str] = &[
    "0",
    "1",
    "-1",
    "65536",
    "2147483648",
    "4294967295",
    "1099511627776",
    "9223372036854775807",
    "18446744073709551615",
    "18446744073709551616",
    "1e300",
    "5e-324",
    "0.5",
    "NaN",
    "inf",
    "null",
    "\"",
    "'",
    ",",
    ";",
    "\n",
    "\r",
    "\0",
    "[",
    "(",
    "{",
    "=",
    " ",
    "é",
    "İ",
    "\u{feff}",
];

/// Gives `target` each seed, and then `rounds` mutations of them. It must not panic.
pub fn fuzz(rounds: usize, seeds: &[impl AsRef<[u8]>], mut target: impl FnMut(&[u8])) {
    let seeds: Vec<_> = seeds.iter().map(|seed| seed.as_ref().to_vec()).collect();
    #[cfg(fuzzing)]
    guided::run(&seeds, &mut target);
    let mut rng = Rng::with_seed(0);
    let mutations = (0..rounds).map(|round| mutate(&seeds[round % seeds.len()], &mut rng));
    for input in seeds.iter().cloned().chain(mutations) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| target(&input))) {
            eprintln!("the input was b\"{}\"", input.escape_ascii());
            resume_unwind(panic);
        }
    }
}

fn mutate(seed: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..rng.usize(1..=3) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..12));
        let word = WORDS[rng.usize(..WORDS.len())].as_bytes().to_vec();
        let (replaced, new) = match rng.u8(..8) {
            0 => (start..end, Vec::new()),
            1 => (start..start, bytes[start..end].repeat(rng.usize(1..4))),
            2 => (start..start, word),
            3 | 4 => (start..end.min(start + 1), vec![rng.u8(..)]),
            // The next number, since most other changes do not get past the syntax.
            _ => {
                let after = |from: usize, digits: bool| {
                    let run = bytes[from..]
                        .iter()
                        .take_while(|c| c.is_ascii_digit() == digits);
                    from + run.count()
                };
                let first = after(start, false);
                (first..after(first, true), word)
            }
        };
        bytes.splice(replaced, new);
    }
    bytes
}

/// An input, read as a call's arguments. Past its end it gives zeros.
pub struct Arguments<'a>(pub &'a [u8]);

impl Arguments<'_> {
    /// Seeds that are long enough for any call, with mostly small sizes.
    pub fn seeds() -> Vec<Vec<u8>> {
        let mut rng = Rng::with_seed(0);
        let mut byte = || {
            if rng.u8(..16) == 0 {
                rng.u8(..)
            } else {
                rng.u8(..64)
            }
        };
        (0..256)
            .map(|_| (0..64).map(|_| byte()).collect())
            .collect()
    }

    /// A number below `count`, which is at most 256.
    pub fn below(&mut self, count: usize) -> usize {
        self.0
            .split_off_first()
            .map_or(0, |&byte| usize::from(byte) % count)
    }

    /// One of two choices.
    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    /// A small number, or one near a power of two, where sums and products wrap.
    pub fn size(&mut self) -> usize {
        match self.below(256) {
            small @ ..64 => 1 + small % 8,
            middling @ ..128 => middling - 64,
            power => {
                let edge = 1usize.checked_shl(power as u32 % 65).unwrap_or(0);
                edge.wrapping_add(self.below(5)).wrapping_sub(2)
            }
        }
    }
}
