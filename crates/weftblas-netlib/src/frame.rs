//! A call as the processor passes it.
//!
//! Every exported name is a stub that saves the argument registers and asks a dispatcher what to
//! do. That shows who called, which Rust cannot. It also lets a declined call jump on untouched,
//! whatever the size of its integers or its compiler's conventions.

use std::ffi::c_void;
use std::ptr::NonNull;

/// The address of something in a loaded library.
pub type Found = NonNull<c_void>;

const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

/// The arguments of a call, and then its result.
#[repr(C)]
pub struct Frame {
    /// No routine takes more than two real numbers by value.
    pub floats: [u64; 2],
    /// The return address.
    pub caller: usize,
    /// The words that did not fit in registers.
    stack: *const usize,
    registers: [usize; REGISTERS],
}

impl Frame {
    /// A call of our own, which may be read while `words` lives.
    pub fn of(words: &[usize]) -> Self {
        Self {
            floats: [0; 2],
            caller: 0,
            stack: words.as_ptr().wrapping_add(REGISTERS),
            registers: std::array::from_fn(|index| words.get(index).copied().unwrap_or(0)),
        }
    }

    /// # Safety
    /// The call has more than `index` arguments that are addresses or integers.
    #[inline(always)]
    pub unsafe fn word(&self, index: usize) -> usize {
        match self.registers.get(index) {
            Some(&word) => word,
            // SAFETY: the caller's promise.
            None => unsafe { self.stack.add(index - REGISTERS).read() },
        }
    }

    /// Makes the same call of `routine`, and comes back.
    ///
    /// # Safety
    /// The call has so many `words`, and is one that `routine` takes. It returns nothing.
    pub unsafe fn call(&self, routine: Found, words: usize) {
        type W = usize;
        #[rustfmt::skip]
        type Any = unsafe extern "C-unwind" fn(f64, f64, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W);
        // SAFETY: the caller's promise. A routine ignores arguments after its own.
        unsafe {
            // Fortran passes the length of each letter after the arguments.
            let w = |index| if index < words { self.word(index) } else { 1 };
            let [x, y] = self.floats.map(f64::from_bits);
            let routine = std::mem::transmute::<Found, Any>(routine);
            #[rustfmt::skip]
            routine(
                x, y, w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7), w(8), w(9), w(10), w(11), w(12),
                w(13), w(14), w(15),
            );
        }
    }

    pub fn return_word(&mut self, word: usize) {
        self.registers[0] = word;
    }

    /// Returns a struct of two, as a complex number is.
    pub fn return_f32_pair(&mut self, pair: [f32; 2]) {
        let [first, second] = pair.map(|part| u64::from(part.to_bits()));
        self.floats = match cfg!(target_arch = "x86_64") {
            true => [first | second << 32, 0],
            false => [first, second],
        };
    }
}

/// The body of a naked function that goes to `$trampoline` with the address of a static and a number.
#[cfg(target_arch = "x86_64")]
macro_rules! stub {
    ($trampoline:path, $data:path, $number:expr) => {
        std::arch::naked_asm!(
            "lea r11, [rip + {data}]",
            "mov r10d, {number}",
            "jmp {trampoline}",
            data = sym $data, number = const $number, trampoline = sym $trampoline,
        )
    };
}

/// The body of a naked function that calls `$dispatch` with the stub's two values and the frame.
/// It jumps to the address that comes back, or if that is null, returns the frame's result.
#[cfg(target_arch = "x86_64")]
macro_rules! trampoline {
    ($dispatch:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 88",
            ".cfi_adjust_cfa_offset 88",
            "movq [rsp], xmm0",
            "movq [rsp + 8], xmm1",
            "mov rax, [rsp + 88]",
            "mov [rsp + 16], rax",
            "lea rax, [rsp + 96]",
            "mov [rsp + 24], rax",
            "mov [rsp + 32], rdi",
            "mov [rsp + 40], rsi",
            "mov [rsp + 48], rdx",
            "mov [rsp + 56], rcx",
            "mov [rsp + 64], r8",
            "mov [rsp + 72], r9",
            "mov rdi, r11",
            "mov rsi, r10",
            "mov rdx, rsp",
            "call {dispatch}",
            "movq xmm0, [rsp]",
            "movq xmm1, [rsp + 8]",
            "mov rdi, [rsp + 32]",
            "mov rsi, [rsp + 40]",
            "mov rdx, [rsp + 48]",
            "mov rcx, [rsp + 56]",
            "mov r8, [rsp + 64]",
            "mov r9, [rsp + 72]",
            "add rsp, 88",
            ".cfi_adjust_cfa_offset -88",
            "test rax, rax",
            "jz 2f",
            "jmp rax",
            "2: mov rax, rdi",
            "ret",
            ".cfi_endproc",
            dispatch = sym $dispatch,
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! stub {
    ($trampoline:path, $data:path, $number:expr) => {
        std::arch::naked_asm!(
            "adrp x9, {data}",
            "add x9, x9, :lo12:{data}",
            "mov x10, {number}",
            "b {trampoline}",
            data = sym $data, number = const $number, trampoline = sym $trampoline,
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! trampoline {
    ($dispatch:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "mov x11, sp",
            "stp x29, x30, [sp, -112]!",
            ".cfi_def_cfa_offset 112",
            ".cfi_offset x29, -112",
            ".cfi_offset x30, -104",
            "mov x29, sp",
            "stp d0, d1, [sp, 16]",
            "stp x30, x11, [sp, 32]",
            "stp x0, x1, [sp, 48]",
            "stp x2, x3, [sp, 64]",
            "stp x4, x5, [sp, 80]",
            "stp x6, x7, [sp, 96]",
            "mov x0, x9",
            "mov x1, x10",
            "add x2, sp, 16",
            "bl {dispatch}",
            "mov x16, x0",
            "ldp d0, d1, [sp, 16]",
            "ldp x0, x1, [sp, 48]",
            "ldp x2, x3, [sp, 64]",
            "ldp x4, x5, [sp, 80]",
            "ldp x6, x7, [sp, 96]",
            "ldp x29, x30, [sp], 112",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "cbz x16, 2f",
            "br x16",
            "2: ret",
            ".cfi_endproc",
            dispatch = sym $dispatch,
        )
    };
}

pub(crate) use {stub, trampoline};
