//! The arrays that a call works on, and its work.

use super::{Call, Flag, Kind, MAX_ELEMENTS, Op};
use crate::types::{Convolution, DType, Layout};

/// Where one operand lies in a buffer of its own. A vector is one column.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Its elements' type.
    pub dtype: DType,
    /// Batch members, rows and columns, as the routine sees them.
    pub extents: [usize; 3],
    /// Elements from one member, row and column to the next.
    pub strides: [isize; 3],
    /// The position of its first element.
    pub offset: usize,
    /// How it is stored.
    pub op: Op,
}

impl Operand {
    /// The elements that its buffer needs.
    pub fn end(&self) -> usize {
        self.layout().span().1 as usize + 1
    }

    pub(crate) fn layout(&self) -> Layout {
        let [batch, rows, cols] = self.extents;
        let [batch_stride, row_stride, col_stride] = self.strides;
        Layout {
            offset: self.offset,
            batch,
            row_stride,
            col_stride,
            batch_stride,
            conjugate: self.op.conjugates() && self.dtype.is_complex(),
            ..Layout::dense(rows, cols)
        }
    }
}

/// Whether all of an operand's columns, or all of its rows, start on 16 bytes.
pub(super) fn is_aligned(layout: &Layout, dtype: DType) -> bool {
    let run = dtype.full_run();
    layout.columns_start_on(run) || layout.transpose().columns_start_on(run)
}

impl Call {
    /// The inputs, then the output.
    pub fn operands(&self) -> Vec<Operand> {
        self.operands_with_gap(0)
    }

    /// The same, with `gap` more elements after each stored column of the output.
    pub(crate) fn operands_with_gap(&self, gap: usize) -> Vec<Operand> {
        let arrays = self.arrays();
        let operand = |(place, &(dtype, extents, op)): (usize, &Array)| {
            let ([_, rows, cols], by_rows) = (extents, op.transposes());
            let [line, lines] = if by_rows { [cols, rows] } else { [rows, cols] };
            let run = match self.has(Flag::Padded) {
                true => dtype.full_run(),
                false => 1,
            };
            let gap = if place + 1 == arrays.len() { gap } else { 0 };
            let leading = line.next_multiple_of(run) + gap;
            let [down, across] = if by_rows { [leading, 1] } else { [1, leading] };
            Operand {
                dtype,
                extents,
                strides: [leading * lines, down, across].map(|stride| stride as isize),
                offset: self.has(Flag::Unaligned).into(),
                op,
            }
        };
        arrays.iter().enumerate().map(operand).collect()
    }

    /// Whether every column of every operand starts on 16 bytes.
    pub fn is_aligned(&self) -> bool {
        (self.operands().iter()).all(|operand| is_aligned(&operand.layout(), operand.dtype))
    }

    pub(super) fn is_too_large(&self) -> bool {
        let count = |extents: [usize; 3]| extents.into_iter().fold(1, usize::saturating_mul);
        (self.arrays().into_iter()).any(|(_, extents, _)| count(extents) > MAX_ELEMENTS)
    }

    /// The image's height and width, the filter's side and the stride.
    fn window(&self) -> [usize; 4] {
        match (self.routine.kind(), self.sizes) {
            (Kind::Conv, [_, height, width, _, size, stride, ..]) => [height, width, size, stride],
            (_, [_, side, size, ..]) => [side, side, size, 1],
        }
    }

    /// The pixels from one of a filter's taps to the next.
    pub fn dilation(&self) -> usize {
        1 + usize::from(self.has(Flag::Dilated))
    }

    /// The pixels that a side of the filter spans.
    fn span(&self) -> usize {
        (self.window()[2] - 1) * self.dilation() + 1
    }

    /// The padding and the output's padding, which multiply or divide an image's sides by the stride.
    /// With a stride of 1, an even filter adds a pixel.
    pub fn paddings(&self) -> [usize; 2] {
        let (size, stride) = (self.span(), self.window()[3]);
        if !self.has(Flag::Transposed) {
            return [size / 2, 0];
        }
        let padding = size.saturating_sub(stride).div_ceil(2).min((size - 1) / 2);
        [padding, (stride + 2 * padding).saturating_sub(size)]
    }

    /// The geometry of `conv`, `im2col` or `col2im`.
    pub fn convolution(&self) -> Convolution {
        let ([height, width, size, stride], [padding, extra]) = (self.window(), self.paddings());
        (Convolution::new([height, width], [size; 2]).stride([stride; 2]))
            .dilation([self.dilation(); 2])
            .padding([padding; 2])
            .output_padding([extra; 2])
            .groups(self.groups())
            .allow_winograd(self.has(Flag::Winograd))
    }

    /// The height and width of that geometry's output.
    pub(crate) fn output_sides(&self) -> [usize; 2] {
        let ([height, width, _, stride], [padding, extra]) = (self.window(), self.paddings());
        let size = self.span();
        [height, width].map(|side| match self.has(Flag::Transposed) {
            true => (side - 1)
                .saturating_mul(stride)
                .saturating_add(size + extra - 2 * padding),
            false => (side + 2 * padding - size) / stride + 1,
        })
    }

    fn spectrum_extents(&self) -> Vec<[usize; 2]> {
        match (self.routine.name, self.sizes) {
            ("syevd", [n, ..]) => vec![[n, n], [n, 1]],
            (_, [m, n, ..]) => vec![[m, m.min(n)], [n, m.min(n)], [m.min(n), 1]],
        }
    }

    /// What lies end to end in the output of a [`Kind::Spectrum`], if that starts at `offset`: the
    /// eigenvectors, or U and V's conjugate; and then the values, which are counted in real numbers.
    pub fn spectrum_parts(&self, mut offset: usize) -> Vec<Operand> {
        let (extents, batch) = (self.spectrum_extents(), self.batch());
        let part = |(place, &[rows, cols]): (usize, &[usize; 2])| {
            let (is_values, start) = (place + 1 == extents.len(), offset);
            offset += batch * rows * cols;
            Operand {
                dtype: if is_values {
                    self.dtype().real()
                } else {
                    self.dtype()
                },
                extents: [batch, rows, cols],
                strides: [rows * cols, 1, rows].map(|stride| stride as isize),
                offset: start * if is_values { self.dtype().parts() } else { 1 },
                op: Op::N,
            }
        };
        extents.iter().enumerate().map(part).collect()
    }

    fn arrays(&self) -> Vec<Array> {
        let (name, dtype, batch) = (self.routine.name, self.dtype(), self.batch());
        let ([m, n, k, ..], [op, op_b]) = (self.sizes, self.ops);
        let matrix = |rows, cols, op| (dtype, [batch, rows, cols], op);
        let vector = |len| matrix(len, 1, Op::N);
        let single = |dtype, len| (dtype, [1, len, 1], Op::N);
        let square = match self.routine.storage() {
            b'b' if name == "gbmv" => matrix(2 * n + 1, m, Op::N),
            b'b' => matrix(n + 1, m, Op::N),
            b'p' => vector(m.saturating_mul(m + 1) / 2),
            _ => matrix(m, m, Op::N),
        };
        let side = matrix(m, n, if self.has(Flag::Right) { Op::T } else { Op::N });
        let [rows, cols] = if op.transposes() { [n, m] } else { [m, n] };
        let x = vector(m);
        match self.routine.kind() {
            Kind::Gemm => {
                let output = self.precision.output;
                let shared = if self.shares_columns() { 1 } else { batch };
                let mut arrays = vec![matrix(m, k, op), (dtype, [shared, k, n], op_b)];
                arrays.extend(self.has(Flag::Bias).then(|| single(output, m)));
                arrays.push((output, [shared, m, n], Op::N));
                arrays
            }
            Kind::Gemv => vec![matrix(rows, cols, op), vector(cols), vector(rows)],
            Kind::StructuredMv => vec![square, x, x],
            Kind::TriangularMv => vec![square, x],
            Kind::Ger if name == "gerc" => vec![x, matrix(n, 1, Op::R), side],
            Kind::Ger => vec![x, vector(n), side],
            Kind::Syr if name.ends_with('2') => vec![x, x, square],
            Kind::Syr => vec![x, square],
            Kind::Symm => vec![square, side, side],
            Kind::Syrk if name.ends_with("2k") => vec![matrix(m, n, op), matrix(m, n, op), square],
            Kind::Syrk => vec![matrix(m, n, op), square],
            Kind::TriangularMm => vec![square, side],
            Kind::Factor if name == "potrf" => vec![matrix(m, m, op); 2],
            Kind::Factor => vec![matrix(m, n, op); 2],
            Kind::Spectrum => {
                let sizes = self.spectrum_extents().into_iter();
                let each = sizes.fold(0, |sum: usize, [rows, cols]| {
                    sum.saturating_add(rows.saturating_mul(cols))
                });
                let cols = if name == "syevd" { m } else { n };
                vec![
                    matrix(m, cols, op),
                    single(dtype, each.saturating_mul(batch)),
                ]
            }
            Kind::Omatcopy => vec![matrix(rows, cols, op), matrix(rows, cols, Op::N)],
            Kind::Conv | Kind::Patches => {
                let ([height, width, size, _], [down, across]) =
                    (self.window(), self.output_sides());
                let order = if op.transposes() { Op::N } else { Op::T };
                let images = matrix(m, height.saturating_mul(width), order);
                let (taps, pixels) = (
                    m.saturating_mul(size).saturating_mul(size),
                    down.saturating_mul(across),
                );
                let filters = self.sizes[3];
                let [rows, inner] = if self.has(Flag::Transposed) {
                    [m, filters]
                } else {
                    [filters, m]
                };
                let cols = (inner / self.groups())
                    .saturating_mul(size)
                    .saturating_mul(size);
                let mut layer = vec![images, (dtype, [1, rows, cols], Op::T)];
                layer.extend(self.has(Flag::Bias).then(|| single(dtype, filters)));
                layer.push(matrix(filters, pixels, order));
                match name {
                    "im2col" => vec![images, matrix(taps, pixels, order)],
                    "col2im" => vec![matrix(taps, pixels, order), images],
                    _ => layer,
                }
            }
            Kind::Map => match name {
                "scal" => vec![x],
                "had" => vec![x; 3],
                "rotm" => vec![x, single(dtype, 5), x],
                _ => vec![x; 2],
            },
            Kind::Sum => match name {
                "dsdot" => vec![x, x, single(DType::F64, 1)],
                "dot" | "sdsdot" => vec![x, x, single(self.precision.sum, 1)],
                "sum" => vec![x, single(self.precision.sum, 1)],
                _ => vec![x, single(self.precision.sum.real(), 1)],
            },
            // A position has 32 bits.
            Kind::Extreme => vec![x, single(DType::F32, 1)],
            // a, b, s and c; or d1, d2, y1, the parameters and x1.
            Kind::Givens if name == "rotg" => vec![x, x, x, single(dtype.real(), 1)],
            Kind::Givens => vec![x, x, x, vector(5), x],
        }
    }

    /// What it does: an amount, and its unit, `FLOP` or `B`.
    pub fn work(&self) -> (f64, &'static str) {
        let (name, arrays) = (self.routine.name, self.arrays());
        let elements = |place: usize| arrays[place].1.iter().product::<usize>() as f64;
        let (last, size) = (arrays.len() - 1, self.dtype().size() as f64);
        let all = (0..=last).map(elements).sum::<f64>();
        let flops = |products: f64| {
            let each = if self.dtype().is_complex() { 8.0 } else { 2.0 };
            (each * products, "FLOP")
        };
        let order = self.sizes[0] as f64;
        // Of a dense square array, only one triangle is touched.
        let share = match self.routine.storage() {
            b'b' | b'p' => 1.0,
            _ => 0.5,
        };
        let moved = match self.routine.kind() {
            Kind::Gemm => return flops(elements(last) * self.sizes[2] as f64),
            Kind::Conv if self.has(Flag::Transposed) => {
                return flops(elements(0) * arrays[1].1[2] as f64);
            }
            Kind::Conv => return flops(elements(last) * arrays[1].1[2] as f64),
            Kind::Symm => return flops(elements(last) * order),
            Kind::TriangularMm => return flops(elements(last) * order / 2.0),
            Kind::Syrk => return flops(elements(0) * order * last as f64 / 2.0),
            Kind::Factor => {
                let [batch, rows, cols] = arrays[0].1.map(|extent| extent as f64);
                let (long, short) = (rows.max(cols), rows.min(cols));
                let as_lu = batch * short * short * (long - short / 3.0) / 2.0;
                return flops(match name {
                    "potrf" => as_lu / 2.0,
                    "getrf" => as_lu,
                    _ => 2.0 * as_lu,
                });
            }
            // LAPACK's count: the reduction, divide and conquer with no deflation, and the reflectors.
            Kind::Spectrum => {
                let [batch, rows, cols] = arrays[0].1.map(|extent| extent as f64);
                let (long, short) = (rows.max(cols), rows.min(cols));
                let as_eigenvalues = batch * short * short * short * 7.0 / 3.0;
                return flops(match name {
                    "syevd" => as_eigenvalues,
                    _ => 2.0 * as_eigenvalues + 3.0 * batch * short * short * (long - short),
                });
            }
            Kind::StructuredMv | Kind::TriangularMv => share * elements(0),
            Kind::Syr => 2.0 * share * elements(last),
            Kind::Ger => 2.0 * elements(last),
            Kind::Map if matches!(name, "axpy" | "had") => 3.0 * elements(0),
            Kind::Map if matches!(name, "swap" | "rot" | "rotm") => 4.0 * elements(0),
            Kind::Map => 2.0 * elements(0),
            Kind::Sum | Kind::Extreme => all - 1.0,
            Kind::Patches if name == "col2im" => all + elements(last),
            Kind::Gemv | Kind::Omatcopy | Kind::Patches | Kind::Givens => all,
        };
        (moved * size, "B")
    }
}

/// An operand's type, its extents and how it is stored.
type Array = (DType, [usize; 3], Op);
