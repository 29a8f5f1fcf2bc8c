//! What the cases of level 1 and of the copies share.

use fastrand::Rng;
use weftblas::internals::{Force, Key, family};
use weftblas::{Complex64, DType, Stream};

use crate::{Case, Failure, Group, Index, Inputs, Layout, Op, Operand, Scope, Spacing};
use crate::{random_value, round};

/// One type and one choice of kernel, with the cases made for them so far.
pub struct Setting {
    pub dtype: DType,
    force: Option<Force>,
    pub rng: Rng,
    pub cases: Group,
}

impl Setting {
    /// Each type, on each kernel of the family called `name`.
    pub fn forced(scope: &Scope, name: &str, topic: &str) -> Vec<Self> {
        let family = family(name).expect("it is a family");
        let mut settings = Vec::new();
        for (dtype, &kernel) in
            (scope.dtypes()).flat_map(|d| family.kernels().iter().map(move |k| (d, k)))
        {
            let mut rng = scope.rng(&format!("{topic} {} {dtype}", kernel.name));
            let extents = if name == "pack" {
                [4096; 2]
            } else {
                [1 << 24, 1]
            };
            let key = Key::new(family, dtype, 0, &extents);
            for _ in 0..scope.random.unwrap_or(1) {
                let config = scope.config(kernel, &key, &mut rng);
                settings.extend(
                    config.map(|config| Self::new(dtype, Some(Force::Config(config)), rng.fork())),
                );
            }
        }
        settings
    }

    /// Each type, for routines that have no choice of kernel.
    pub fn unforced(scope: &Scope, topic: &str) -> Vec<Self> {
        let dtypes = scope.dtypes().filter(|_| scope.includes_tuned());
        let setting = |dtype| Self::new(dtype, None, scope.rng(&format!("{topic} {dtype}")));
        dtypes.map(setting).collect()
    }

    fn new(dtype: DType, force: Option<Force>, rng: Rng) -> Self {
        Self {
            dtype,
            force,
            rng,
            cases: Vec::new(),
        }
    }

    /// Adds a case, whose body draws its data afresh from the same seed at each run.
    pub fn add(
        &mut self,
        routine: &str,
        details: impl std::fmt::Display,
        body: impl Fn(&mut Stream, &mut Draw) -> Result<(), Failure> + 'static,
    ) {
        let (dtype, seed) = (self.dtype, self.rng.u64(..));
        let body = move |stream: &mut Stream| {
            let rng = Rng::with_seed(seed);
            body(stream, &mut Draw { dtype, rng })
        };
        self.cases
            .push(Case::new(routine, self.force, dtype, details, body));
    }

    /// Lengths and spacings that reach whole runs, ragged ends, strides and several work-groups.
    pub fn vectors(&mut self, scope: &Scope) -> Vec<(usize, Spacing)> {
        let rng = &mut self.rng;
        let long = if scope.affords(1 << 20) {
            600_000
        } else {
            70_000
        } / self.dtype.size();
        let middling = if scope.affords_pass(9000) {
            1000..9000
        } else {
            300..1500
        };
        let mut vectors = vec![
            (rng.usize(1..40), Spacing::Packed),
            (long + rng.usize(..5000), Spacing::Aligned),
            (rng.usize(middling.clone()), Spacing::Unaligned),
            (rng.usize(middling), Spacing::Scattered),
        ];
        if !scope.quick {
            vectors.extend([(0, Spacing::Aligned), (long + 1, Spacing::Scattered)]);
            let edges = (0..4).map(|_| (1 << rng.u32(2..15)) + rng.usize(..3) - 1);
            vectors.extend(edges.map(|len| (len, Spacing::Aligned)));
        }
        vectors
    }
}

/// Random operands of one type.
pub struct Draw {
    pub dtype: DType,
    pub rng: Rng,
}

impl Draw {
    /// A factor such as alpha.
    pub fn factor(&mut self) -> Complex64 {
        round(
            self.dtype.accumulator(),
            random_value(Inputs::Random, &mut self.rng),
        )
    }

    /// A layout that is stored by columns, conjugated half of the time if it is an input's.
    pub fn layout(&mut self, extents: Index, spacing: Spacing, is_input: bool) -> Layout {
        let op = Op::new(false, is_input && self.rng.bool());
        Layout::new(extents, op, spacing, &mut self.rng)
    }

    pub fn input_in(&mut self, layout: Layout) -> Operand {
        Operand::input(self.dtype, layout, |_| {
            random_value(Inputs::Random, &mut self.rng)
        })
    }

    pub fn output_in(&mut self, layout: Layout) -> Operand {
        Operand::output(self.dtype, layout, |_| {
            random_value(Inputs::Random, &mut self.rng)
        })
    }

    pub fn input(&mut self, extents: Index, spacing: Spacing) -> Operand {
        let layout = self.layout(extents, spacing, true);
        self.input_in(layout)
    }

    pub fn output(&mut self, extents: Index, spacing: Spacing) -> Operand {
        let layout = self.layout(extents, spacing, false);
        self.output_in(layout)
    }

    /// An output of these values, between guards.
    pub fn holding(&mut self, dtype: DType, values: &[Complex64]) -> Operand {
        let layout = self.layout([1, values.len(), 1], Spacing::Scattered, false);
        Operand::output(dtype, layout, |[_, i, _]| values[i])
    }
}

/// The smallest normal number and the largest number of a type, nearly.
pub fn range(dtype: DType) -> [f64; 2] {
    [
        1.02 * dtype.format().least_normal,
        0.97 * dtype.format().greatest,
    ]
}
