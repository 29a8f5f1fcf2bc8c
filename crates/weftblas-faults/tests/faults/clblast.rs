//! CLBlast's ABI: failing OpenCL calls, and sizes that wrap.

// It has no Rust interface, and is named only so that it is linked.
extern crate weftblas_clblast;

use std::process::Command;
use std::ptr::null_mut;

use weftblas::{Device, RawHandle as H, Stream};
use weftblas_fuzz::{Arguments, fuzz};

use crate::calls::{COLS, LONG, Numbers, ORDER, call};
use crate::driver::{driver, with_driver};
use crate::process::{LOADER, in_process};
use crate::sweeps::{Sweeps, any_call};

type N = usize;
type Enum = i32;

const ROWS: Enum = 101;
const COLUMNS: Enum = 102;
const PLAIN: Enum = 111;
const LOWER: Enum = 122;
const UNIT: Enum = 132;
const LEFT: Enum = 141;
const CORRELATE: Enum = 151;
const INVALID_QUEUE: i32 = -36;
/// What a panic becomes.
const UNEXPECTED: i32 = -2039;

/// Declares routines by their arguments before the queue and the event.
macro_rules! routines {
    ($($name:ident($($kind:ty),*);)*) => {
        unsafe extern "C" {
            fn CLBlastClearCache() -> i32;
            $(fn $name($(_: $kind,)* queue: *const H, event: *mut H) -> i32;)*
        }
    };
}

routines! {
    CLBlastSdot(N, H, N, H, N, N, H, N, N);
    CLBlastScnrm2(N, H, N, H, N, N);
    CLBlastiSamax(N, H, N, H, N, N);
    CLBlastSaxpyBatched(N, *const f32, H, *const N, N, H, *const N, N, N);
    CLBlastSgbmv(Enum, Enum, N, N, N, N, f32, H, N, N, H, N, N, f32, H, N, N);
    CLBlastStbsv(Enum, Enum, Enum, Enum, N, N, H, N, N, H, N, N);
    CLBlastStpmv(Enum, Enum, Enum, Enum, N, H, N, H, N, N);
    CLBlastSger(Enum, N, N, f32, H, N, N, H, N, N, H, N, N);
    CLBlastSgemmStridedBatched(Enum, Enum, Enum, N, N, N, f32, H, N, N, N, H, N, N, N, f32, H, N, N, N, N);
    CLBlastSgemmBatched(Enum, Enum, Enum, N, N, N, *const f32, H, *const N, N, H, *const N, N, *const f32, H, *const N, N, N);
    CLBlastSsyrk(Enum, Enum, Enum, N, N, f32, H, N, N, f32, H, N, N);
    CLBlastStrmm(Enum, Enum, Enum, Enum, Enum, N, N, f32, H, N, N, H, N, N);
    CLBlastSomatcopy(Enum, Enum, N, N, f32, H, N, N, H, N, N);
    CLBlastSim2col(Enum, N, N, N, N, N, N, N, N, N, N, N, H, N, H, N);
    CLBlastScol2im(Enum, N, N, N, N, N, N, N, N, N, N, N, H, N, H, N);
    CLBlastSconvgemm(Enum, N, N, N, N, N, N, N, N, N, N, N, N, N, H, N, H, N, H, N);
}

/// The caller's queue. The library lets go of it, and of its context, when this is dropped.
struct Client(Stream);

impl Drop for Client {
    fn drop(&mut self) {
        // SAFETY: it has no preconditions.
        assert_eq!(unsafe { CLBlastClearCache() }, 0);
    }
}

#[test]
fn any_call_may_fail() {
    with_driver(&[], || {
        let (mut sweeps, numbers) = (Sweeps::default(), Numbers::new(0));
        let device = Device::open_default().unwrap();
        let x = device.stream().unwrap().upload(&numbers.0).unwrap();
        let client = || Client(device.stream().unwrap());
        for name in ["dot", "trmm"].into_iter().take(crate::either(1, 2)) {
            let [before, after] = (call(name).slots)(&numbers);
            sweeps.run(name, any_call, client, |Client(stream)| {
                let output = stream.upload(&before).map_err(|error| error.to_string())?;
                let (queue, x, y, mut event) =
                    (&stream.as_raw(), x.as_raw(), output.as_raw(), null_mut());
                // SAFETY: the handles are live.
                let status = unsafe {
                    match name {
                        "trmm" => CLBlastStrmm(
                            COLUMNS, LEFT, LOWER, PLAIN, UNIT, ORDER, COLS, 1.0, x, 0, ORDER, y, 0,
                            ORDER, queue, &mut event,
                        ),
                        _ => CLBlastSdot(LONG, y, 0, x, 0, 1, x, 0, 1, queue, &mut event),
                    }
                };
                assert!(
                    status != UNEXPECTED && event.is_null() == (status != 0),
                    "{status}"
                );
                if status != 0 {
                    return Err(format!("status {status}"));
                }
                release(event);
                let got = stream
                    .download(&output)
                    .map_err(|error| error.to_string())?;
                assert!(got == after, "{name} is wrong");
                Ok(())
            });
        }
        drop((x, device));
        sweeps.finish();
    });
}

#[test]
fn a_log_that_cannot_be_written_is_harmless() {
    let command = |program| {
        let mut command = Command::new(program);
        let log = std::fs::File::options().write(true).open("/dev/full");
        command.env("WEFT_LOG", "warn").stderr(log.unwrap());
        command
    };
    in_process(command, || {
        let none = null_mut();
        // SAFETY: null handles are refused.
        let status = unsafe { CLBlastiSamax(1, none, 0, none, 0, 1, std::ptr::null(), null_mut()) };
        assert_eq!(status, INVALID_QUEUE);
    });
}

fn release(event: H) {
    // SAFETY: the loader is in use already, this is the function's type, and the event is ours.
    unsafe {
        let loader = libloading::Library::new(LOADER).unwrap();
        loader
            .get::<unsafe extern "system" fn(H) -> i32>(b"clReleaseEvent")
            .unwrap()(event);
    }
}

/// The elements in each buffer.
const LEN: usize = 4096;

/// Draws a call's arguments, and works out in 128 bits whether its operands lie in their buffers.
struct Drawn<'a> {
    arguments: Arguments<'a>,
    layout: Enum,
    fits: bool,
    /// Whether the next runs may overlap, as the columns of a listed batch's inputs may.
    may_overlap: bool,
}

impl Drawn<'_> {
    fn sizes<const COUNT: usize>(&mut self) -> [N; COUNT] {
        [(); COUNT].map(|()| self.arguments.size())
    }

    /// `first`, or the value after it.
    fn option(&mut self, first: Enum) -> Enum {
        first + Enum::from(self.arguments.flag())
    }

    /// The offset of so many elements.
    fn run(&mut self, factors: &[u128]) -> N {
        let len = factors
            .iter()
            .fold(1u128, |len, &factor| len.saturating_mul(factor));
        let offset = self.arguments.size();
        self.fits &= len > 0 && len.saturating_add(offset as u128) <= LEN as u128;
        offset
    }

    /// The offset and step of `count` runs of `len` elements, which reach `extra` further.
    fn runs(&mut self, len: u128, count: N, extra: u128) -> [N; 2] {
        let step = self.step(len);
        self.fits &= count > 0;
        let reach = (count.saturating_sub(1) as u128 * step as u128).saturating_add(len);
        [self.run(&[reach.saturating_add(extra)]), step]
    }

    fn step(&mut self, len: u128) -> N {
        let step = (len as N)
            .wrapping_add(self.arguments.size())
            .wrapping_sub(2);
        self.fits &= (step as u128 >= len || self.may_overlap) && len > 0;
        step
    }

    /// The offset and step of a band, whose buffer may end with its last element.
    fn band(&mut self, mut extents: [N; 2], mut band: [N; 2]) -> [N; 2] {
        if self.layout == ROWS {
            extents.reverse();
            band.reverse();
        }
        self.fits &= !extents.contains(&0);
        let [rows, cols] = extents.map(|extent| extent.max(1) as u128);
        let [below, above] = band.map(|width| width as u128);
        let step = self.step(below + above + 1);
        let j = (cols - 1).min(rows - 1 + above);
        let i = (rows - 1).min(j + below);
        [
            self.run(&[(j * step as u128).saturating_add(above + i - j + 1)]),
            step,
        ]
    }

    fn vector(&mut self, len: N) -> [N; 2] {
        self.runs(1, len, 0)
    }

    fn matrix(&mut self, [rows, cols]: [N; 2], transpose: Enum, extra: u128) -> [N; 2] {
        match (self.layout == ROWS) == (transpose == PLAIN) {
            true => self.runs(cols as u128, rows, extra),
            false => self.runs(rows as u128, cols, extra),
        }
    }

    /// Channels, then pairs for the image, filter, padding, stride and dilation; and the numbers
    /// of an image's elements, of a patch's, and of patches.
    fn geometry(&mut self) -> ([N; 11], [u128; 3]) {
        let sizes = self.sizes::<11>();
        let wide = sizes.map(|size| size as u128);
        let places = |axis: usize| {
            let [image, filter, padding, stride, dilation] =
                [1, 3, 5, 7, 9].map(|at| wide[at + axis]);
            let room = (image + 2 * padding).checked_sub(filter.saturating_sub(1) * dilation + 1);
            // CLBlast lets a filter hang over a small image.
            room.map_or(1, |room| room / stride.max(1) + 1)
        };
        let area = |at: usize| (wide[at] * wide[at + 1]).saturating_mul(wide[0]);
        (
            sizes,
            [area(1), area(3), places(0).saturating_mul(places(1))],
        )
    }

    /// # Safety
    /// The handles are live.
    #[rustfmt::skip]
    unsafe fn call(&mut self, [a, b, c]: [H; 3], queue: *const H) -> i32 {
        let (layout, event, ones) = (self.layout, null_mut(), const { &[1f32; 2] }.as_ptr());
        let [half, turn, other_turn, side] = [LOWER - 1, PLAIN, PLAIN, LEFT].map(|first| self.option(first));
        let (routine, [m, n, k]) = (self.arguments.below(16), self.sizes());
        // SAFETY: the caller's promise; each list has two entries.
        unsafe {
            match routine {
                0 => {
                    let (at, x, y) = (self.run(&[]), self.vector(n), self.vector(n));
                    CLBlastSdot(n, c, at, a, x[0], x[1], b, y[0], y[1], queue, event)
                }
                1 => {
                    let (at, x) = (self.run(&[]), self.vector(n));
                    self.fits = self.fits && at.max(x[0] + (n - 1) * x[1]) < LEN / 2;
                    CLBlastScnrm2(n, c, at, a, x[0], x[1], queue, event)
                }
                2 => {
                    let (at, x) = (self.run(&[]), self.vector(n));
                    CLBlastiSamax(n, c, at, a, x[0], x[1], queue, event)
                }
                3 => {
                    let (x, y) = (self.runs(1, n, m as u128), self.runs(1, n, k as u128));
                    let [xs, ys] = [[x[0], x[0].saturating_add(m)], [y[0].saturating_add(k), y[0]]];
                    CLBlastSaxpyBatched(n, ones, a, xs.as_ptr(), x[1], c, ys.as_ptr(), y[1], 2, queue, event)
                }
                4 => {
                    let [above] = self.sizes();
                    let band = self.band([m, n], [k, above]);
                    let [x, y] = if turn == PLAIN { [n, m] } else { [m, n] }.map(|len| self.vector(len));
                    CLBlastSgbmv(layout, turn, m, n, k, above, 1.0, a, band[0], band[1], b, x[0], x[1], 1.0, c, y[0], y[1], queue, event)
                }
                5 => {
                    let (band, x) = (self.band([n, n], if half == LOWER { [k, 0] } else { [0, k] }), self.vector(n));
                    CLBlastStbsv(layout, half, turn, UNIT, n, k, a, band[0], band[1], c, x[0], x[1], queue, event)
                }
                6 => {
                    let (at, x) = (self.run(&[n as u128 * (n as u128 + 1) / 2]), self.vector(n));
                    CLBlastStpmv(layout, half, turn, UNIT, n, a, at, c, x[0], x[1], queue, event)
                }
                7 => {
                    let (x, y, z) = (self.vector(m), self.vector(n), self.matrix([m, n], PLAIN, 0));
                    CLBlastSger(layout, m, n, 1.0, a, x[0], x[1], b, y[0], y[1], c, z[0], z[1], queue, event)
                }
                8 | 9 => {
                    let count = if routine == 8 { self.arguments.size() } else { 2 };
                    let strides = self.sizes::<3>();
                    self.fits &= count > 0;
                    let [x, y, z] = [(0, [m, k], turn), (1, [k, n], other_turn), (2, [m, n], PLAIN)].map(|(operand, extents, turn)| {
                        self.may_overlap = routine == 9 && operand < 2;
                        self.matrix(extents, turn, count.saturating_sub(1) as u128 * strides[operand] as u128)
                    });
                    let lists = [0, 1, 2].map(|operand| [x, y, z][operand][0]);
                    let [xs, ys, zs] = [0, 1, 2].map(|operand| [lists[operand], lists[operand].saturating_add(strides[operand])]);
                    match routine {
                        8 => CLBlastSgemmStridedBatched(layout, turn, other_turn, m, n, k, 1.0, a, x[0], x[1], strides[0], b, y[0], y[1], strides[1], 1.0, c, z[0], z[1], strides[2], count, queue, event),
                        _ => CLBlastSgemmBatched(layout, turn, other_turn, m, n, k, ones, a, xs.as_ptr(), x[1], b, ys.as_ptr(), y[1], ones, c, zs.as_ptr(), z[1], count, queue, event),
                    }
                }
                10 => {
                    let (x, z) = (self.matrix([n, k], turn, 0), self.matrix([n, n], PLAIN, 0));
                    CLBlastSsyrk(layout, half, turn, n, k, 1.0, a, x[0], x[1], 1.0, c, z[0], z[1], queue, event)
                }
                11 => {
                    let (x, z) = (self.matrix([if side == LEFT { m } else { n }; 2], turn, 0), self.matrix([m, n], PLAIN, 0));
                    CLBlastStrmm(layout, side, half, turn, UNIT, m, n, 1.0, a, x[0], x[1], c, z[0], z[1], queue, event)
                }
                12 => {
                    let (x, z) = (self.matrix([m, n], PLAIN, 0), self.matrix([m, n], turn, 0));
                    CLBlastSomatcopy(layout, turn, m, n, 1.0, a, x[0], x[1], c, z[0], z[1], queue, event)
                }
                13 | 14 => {
                    let (g, [image, taps, places]) = self.geometry();
                    let [image, patches] = [self.run(&[image]), self.run(&[taps, places])];
                    match routine {
                        13 => CLBlastSim2col(CORRELATE, g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7], g[8], g[9], g[10], a, image, c, patches, queue, event),
                        _ => CLBlastScol2im(CORRELATE, g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7], g[8], g[9], g[10], a, patches, c, image, queue, event),
                    }
                }
                _ => {
                    let ((g, [image, taps, places]), [filters, batch]) = (self.geometry(), [m, n].map(|size| size as u128));
                    let [x, y, z] = [&[batch, image][..], &[filters, taps], &[batch, filters, places]].map(|factors| self.run(factors));
                    CLBlastSconvgemm(CORRELATE, g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7], g[8], g[9], g[10], m, n, a, x, b, y, c, z, queue, event)
                }
            }
        }
    }
}

#[test]
fn fuzz_sizes() {
    with_driver(&[], || {
        let stream = Device::open_default().unwrap().stream().unwrap();
        let buffers = [(); 3].map(|()| stream.zeros::<f32>(LEN).unwrap());
        driver().is_dry = true;
        let mut accepted = [0; 16];
        fuzz(10_000, &Arguments::seeds(), |input| {
            let mut drawn = Drawn {
                arguments: Arguments(input),
                layout: ROWS,
                fits: true,
                may_overlap: false,
            };
            drawn.layout = drawn.option(ROWS);
            // SAFETY: the handles are live.
            let status = unsafe {
                drawn.call(
                    buffers.each_ref().map(|buffer| buffer.as_raw()),
                    &stream.as_raw(),
                )
            };
            assert!(
                status != UNEXPECTED && (drawn.fits || status != 0),
                "{status}"
            );
            accepted[input.get(5).map_or(0, |&routine| usize::from(routine) % 16)] +=
                usize::from(status == 0);
        });
        assert!(!accepted.contains(&0), "{accepted:?}");
    });
}
