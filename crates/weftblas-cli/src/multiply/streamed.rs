//! `weft gemm` on large files: the matrices stay on the host, and stream through the device.

use anyhow::Result;
use weftblas::{Host, HostGemmOptions, HostMut, HostRef, Scalar, with_product_types};
use weftblas_check::{Array, Layout, Product};

/// A batch of matrices on the host.
pub type Batch = (Array, Layout);

/// C ← the product of A and B. A bias is one row or one column.
pub fn gemm(
    host: &mut Host,
    product: &Product,
    factors: &[Batch; 2],
    bias: Option<&Batch>,
    c: &mut Batch,
) -> Result<()> {
    with_product_types!(factors[0].0.dtype(), c.0.dtype(), T, Out => {
    typed::<T, Out>(host, product, factors, bias, c)
    })
}

/// A member's offset, extents and strides. A batch of one serves every member.
fn place(layout: &Layout, member: usize) -> (usize, [usize; 2], [isize; 2]) {
    let ([batch, rows, cols], [_, down, across]) = (layout.extents, layout.strides);
    (
        layout.position([member % batch, 0, 0]),
        [rows, cols],
        [down, across],
    )
}

fn typed<T: Scalar, Out: Scalar<Acc = T::Acc>>(
    host: &mut Host,
    product: &Product,
    factors: &[Batch; 2],
    bias: Option<&Batch>,
    (c, layout): &mut Batch,
) -> Result<()> {
    let [batch, m, _] = layout.extents;
    let plain = HostGemmOptions::<Out>::new().allow_tf32(product.tf32);
    let biased = match bias {
        Some((bias, shape)) if shape.extents == [1, m, 1] => plain.bias_per_row(bias.as_slice()),
        Some((bias, _)) => plain.bias_per_col(bias.as_slice()),
        None => plain,
    };
    let options = product
        .activation
        .map_or(biased, |function| biased.activation(function));
    let [alpha, beta] = [product.alpha, product.beta].map(T::Acc::from_c64);
    for member in 0..batch {
        let [a, b] = factors.each_ref().map(|(array, layout)| {
            let (offset, extents, strides) = place(layout, member);
            HostRef::<T>::new(array.as_slice(), offset, extents, strides)
        });
        let (offset, extents, strides) = place(layout, member);
        let c = HostMut::new(
            bytemuck::cast_slice_mut(c.bytes_mut()),
            offset,
            extents,
            strides,
        )?;
        host.gemm_with(alpha, a?, b?, beta, c, options)?;
    }
    Ok(())
}
