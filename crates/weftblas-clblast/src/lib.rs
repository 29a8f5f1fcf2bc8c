//! `libclblast.so.1`, or `clblast.dll`: weftblas behind CLBlast's ABI. It has no Rust interface.
//!
//! The build script makes each routine's exports from its row in `abi/routines.txt`. An export
//! finds the stream of the caller's queue (`queues`), turns its pointers into operands (`raw`), and
//! passes them to a function in `routine`, which makes views of them (`operand`).

mod cache;
mod enums;
mod exports;
mod operand;
mod parameters;
mod queues;
mod raw;
mod routine;
mod status;
