//! Products of different sizes, on device arrays whose shapes and types fit.

use pyo3::prelude::*;
use weftblas::{Complex64, Scalar, with_product_types};

use crate::array::Array;
use crate::error::Result;

/// c = a @ b for each of the products, which all have the first one's types.
#[pyfunction]
pub fn multiply_list(py: Python<'_>, products: Vec<[Array; 3]>) -> Result<()> {
    let Some([a, _, c]) = products.first() else {
        return Ok(());
    };
    let reads = Vec::from_iter(products.iter().flat_map(|own| &own[..2]));
    let writes = Vec::from_iter(products.iter().map(|own| &own[2]));
    let terms = products
        .iter()
        .filter_map(|[a, ..]| a.shape().last())
        .sum::<usize>()
        / products.len();
    c.storage.device.get().run_sums(py, terms, &reads, &writes, |stream| {
        with_product_types!(a.dtype(), c.dtype(), T, Out => {
            let views = products.iter().map(|[a, b, c]| Ok((a.matrix()?, b.matrix()?, c.matrix()?)));
            let [one, zero] = [Complex64::ONE, Complex64::ZERO].map(Scalar::from_c64);
            Ok(stream.gemm_grouped::<T, Out>(one, zero, &views.collect::<Result<Vec<_>>>()?)?)
        })
    })
}

/// Multiplies the next `counts[i]` rows of `a` by `b[i]`, for each i.
#[pyfunction]
pub fn multiply_rows(
    py: Python<'_>,
    a: &Array,
    counts: &Array,
    b: &Array,
    c: &Array,
) -> Result<()> {
    let terms = a.shape().last().map_or(0, |&terms| terms);
    c.storage.device.get().run_sums(py, terms, &[a, counts, b], &[c], |stream| {
        with_product_types!(a.dtype(), c.dtype(), T, Out => {
            let [one, zero] = [Complex64::ONE, Complex64::ZERO].map(Scalar::from_c64);
            Ok(stream.gemm_grouped_rows::<T, Out>(one, a.matrix()?, counts.vector()?, b.matrix()?, zero, c.matrix()?)?)
        })
    })
}
