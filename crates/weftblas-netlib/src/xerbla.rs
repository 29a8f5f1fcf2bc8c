//! Reporting an illegal argument to the program's own handler.
//!
//! We export no handler: preloaded, it would hide those of NumPy, R and Octave.

use std::ffi::{c_char, c_int};
use std::mem::transmute;

use crate::argument::Convention;
use crate::frame::Found;
use crate::next;
use crate::process::say;
use crate::routine::Spelling;

// A linker exports a program's handlers only if a library refers to them, as this does, weakly.
std::arch::global_asm!(
    ".weak xerbla_, cblas_xerbla",
    ".pushsection .data.rel.ro.weft_handlers, \"aw\"",
    ".balign 8",
    ".globl weft_handlers",
    ".hidden weft_handlers",
    "weft_handlers: .dc.a xerbla_, cblas_xerbla",
    ".popsection",
);

unsafe extern "C" {
    safe static weft_handlers: [Option<Found>; 2];
}

// A handler with 32-bit integers reads the low half of a position.
type Fortran = unsafe extern "C-unwind" fn(*const u8, *const usize, usize);
type Cblas = unsafe extern "C-unwind" fn(usize, *const c_char, *const c_char, ...);

/// `position` counts from 1. A handler may leave by `longjmp`, so nothing here needs dropping.
pub fn report(routine: &str, spelling: Spelling, argument: &str, position: usize) {
    let [fortran, cblas] = weft_handlers;
    let is_cblas = spelling.convention() == Convention::C;
    let mut symbol = [0; 32];
    (symbol[..31].iter_mut().zip(spelling.of(routine).to_bytes()))
        .for_each(|(to, from)| *to = *from);

    if is_cblas && let Some(handler) = cblas.or_else(|| next::loaded(c"cblas_xerbla")) {
        // Netlib's handlers renumber arguments while this is set; our position is already the caller's.
        if let Some(flag) = next::global(c"RowMajorStrg") {
            // SAFETY: it is Netlib's `int`.
            unsafe { flag.cast::<c_int>().write(0) };
        }
        // SAFETY: the standard's signature, and a format that takes no arguments.
        unsafe {
            transmute::<Found, Cblas>(handler)(position, symbol.as_ptr().cast(), c"".as_ptr())
        }
    } else if let Some(handler) = fortran.or_else(|| next::loaded(c"xerbla_")) {
        // At least six capitals for Fortran, and a terminator for handlers written in C.
        let mut padded = *b"      \0\0";
        let length = routine.len().clamp(6, 7);
        (padded[..length].iter_mut().zip(routine.bytes()))
            .for_each(|(to, from)| *to = from.to_ascii_uppercase());
        let position = position - usize::from(is_cblas);
        // SAFETY: the standard's signature, with the name's length after the arguments.
        unsafe { transmute::<Found, Fortran>(handler)(padded.as_ptr(), &position, length) }
    } else {
        let symbol = spelling.of(routine).to_string_lossy().into_owned();
        say(format_args!(
            "{symbol}: argument {position} (`{argument}`) has an illegal value"
        ));
    }
}
