//! Many threads and many calls: every result is checked, and memory stays flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use weftblas::{Device, Result, Stream};

use crate::calls::{Inputs, Numbers, SLOT, Slot, calls, same};
use crate::process::in_process;

const THREADS: u64 = 16;
/// Memory is measured after each.
const PHASES: usize = 10;
/// The most calls between two waits.
const BURST: usize = 64;

static HEAP_BYTES: AtomicIsize = AtomicIsize::new(0);

struct Counting;

// SAFETY: it only counts what it passes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// With the driver's own memory.
fn resident_kib() -> isize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

/// What one thread keeps. Its numbers are its own, so another's results would be noticed.
struct Worker {
    stream: Stream,
    inputs: Inputs,
    slots: Vec<[Vec<f32>; 2]>,
    rng: fastrand::Rng,
}

impl Worker {
    fn new(device: &Device, seed: u64) -> Result<Self> {
        let (stream, numbers) = (device.stream()?, Numbers::new(seed));
        Ok(Self {
            inputs: numbers.upload(&stream)?,
            slots: calls().iter().map(|call| (call.slots)(&numbers)).collect(),
            rng: fastrand::Rng::with_seed(seed),
            stream,
        })
    }

    /// Makes the calls without waiting, each into its own slot of a new buffer.
    fn burst(&mut self, chosen: &[usize]) -> Result<()> {
        let [before, after] = [0, 1].map(|side| {
            let slots: Vec<_> = chosen
                .iter()
                .map(|&call| &self.slots[call][side][..])
                .collect();
            slots.concat()
        });
        let buffer = &self.stream.upload(&before)?;
        for (place, &call) in chosen.iter().enumerate() {
            let offset = place * SLOT;
            calls()[call].run(&mut self.stream, &self.inputs, Slot { buffer, offset })?;
        }
        let got = if self.rng.u8(..16) == 0 {
            let reader = self.stream.device().stream()?;
            reader.wait_for([&self.stream.record()?])?;
            reader.download(buffer)?
        } else {
            self.stream.download(buffer)?
        };
        let pairs = got.chunks(SLOT).zip(after.chunks(SLOT));
        for (&call, (got, wanted)) in chosen.iter().zip(pairs) {
            assert!(same(got, wanted), "{} is wrong", calls()[call].name);
        }
        Ok(())
    }

    /// Makes `count` calls unless time runs out, and says how many it made.
    fn work(&mut self, count: usize, end: Instant) -> Result<usize> {
        let lots: Vec<_> = (0..calls().len())
            .flat_map(|call| std::iter::repeat_n(call, calls()[call].weight))
            .collect();
        let mut made = 0;
        while made < count && Instant::now() < end {
            let len = self.rng.usize(1..=BURST).min(count - made);
            let chosen: Vec<_> = (0..len)
                .map(|_| lots[self.rng.usize(..lots.len())])
                .collect();
            self.burst(&chosen)?;
            made += len;
        }
        Ok(made)
    }
}

fn at_once<T: Send, R: Send>(
    items: impl Iterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .map(|item| scope.spawn(|| job(item).unwrap()))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn sixteen_threads_get_right_results_in_flat_memory() {
    in_process(Command::new, || {
        let seconds =
            std::env::var("WEFT_SOAK_SECONDS").map_or(86_400, |text| text.parse().unwrap());
        let (device, opened) = (Device::open_default().unwrap(), Instant::now());
        let mut workers = at_once(0..THREADS, |seed| {
            let mut worker = Worker::new(&device, seed)?;
            let mut all = Vec::from_iter(0..calls().len());
            worker.rng.shuffle(&mut all);
            worker.burst(&all).map(|()| worker)
        });
        let warm_up = opened.elapsed();

        let count = crate::either(16_000, 1_000_000) / PHASES / THREADS as usize;
        let (mut made, mut heap, mut resident) = (0, [0; PHASES], [0; PHASES]);
        for phase in 0..PHASES {
            let end = opened
                + warm_up
                + Duration::from_secs(seconds) * (phase as u32 + 1) / PHASES as u32;
            made += (at_once(workers.iter_mut(), |worker| worker.work(count, end)).iter())
                .sum::<usize>();
            (heap[phase], resident[phase]) = (HEAP_BYTES.load(Relaxed) >> 10, resident_kib());
        }
        eprintln!(
            "{made} calls of {} kinds on {}: {warm_up:.1?} to compile, {:.1?} in all\n\
             heap KiB {heap:?}\nresident KiB {resident:?}",
            calls().len(),
            device.info().name,
            opened.elapsed()
        );
        assert!(made > 0);
        // The first half fills the allocators' and the driver's pools.
        let growth = |sizes: [isize; PHASES]| {
            let (early, late) = sizes.split_at(PHASES / 2);
            late.iter().max().unwrap() - early.iter().max().unwrap()
        };
        assert!(growth(heap) < 16 && growth(resident) < 16 << 10);
    });
}
