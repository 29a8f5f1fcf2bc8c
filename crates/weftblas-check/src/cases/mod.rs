//! The cases of each family of routines.

mod arrays;
mod cramped;
mod emulated;
mod factor;
mod gemm;
mod gemv;
mod givens;
mod grouped;
mod huge;
mod level2;
mod level3;
mod map;
pub mod pack;
mod product;
pub mod reduce;
mod sweep;

use weftblas::Complex64;

use crate::{Group, Scope};

/// Every family. A new one is a module with such a function, and an entry here.
pub const FAMILIES: &[fn(&Scope) -> Vec<Group>] = &[
    gemm::groups,
    grouped::groups,
    emulated::groups,
    gemv::groups,
    map::groups,
    givens::groups,
    reduce::groups,
    pack::groups,
    level2::groups,
    level3::groups,
    factor::groups,
    factor::spectrum::groups,
    arrays::groups,
    huge::groups,
];

/// A number that must not be read.
const POISON: Complex64 = Complex64::new(f64::NAN, f64::NAN);
