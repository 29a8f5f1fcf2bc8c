//! The host's part of joining two solved halves: it sets aside the values that the join leaves as
//! they are, so that the rest are well apart and have weight. This takes time in proportion to their number.

use crate::family::factor::spectrum::{POLE_FIELDS, Spectrum};

/// A value of a solved block, with the two ends of its right vector.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub value: f64,
    pub first: f64,
    pub last: f64,
}

/// Columns (p, q) become (cosine·p - sine·q, sine·p + cosine·q).
#[derive(Clone, Copy, Default)]
struct Rotation {
    cosine: f64,
    sine: f64,
    columns: [usize; 2],
}

/// Two halves, as a diagonal matrix and the vector z that couples them.
pub struct Join {
    spectrum: Spectrum,
    /// The halves' pairs in the joined block's terms, as rotations have left them.
    turned: Vec<Pair>,
    z: Vec<f64>,
    rotations: Vec<Rotation>,
    /// The columns that are poles, in rising order, and then the others in their own.
    order: Vec<usize>,
    count: usize,
    /// The device works in units of this.
    scale: f64,
}

impl Join {
    /// `link` is the halves' last diagonal element, and the one beside it that was cut.
    ///
    /// Halves of a tridiagonal matrix have had the size of the latter taken from the diagonal on
    /// both sides. Those of a bidiagonal one lack their last row, and end with a null vector.
    pub fn new(spectrum: Spectrum, pairs: &[Pair], link: [f64; 2], roundoff: f64) -> Self {
        let (half, [diagonal, beside]) = (pairs.len() / 2, link);
        let root = beside.abs().sqrt();
        let [upper, lower] = match spectrum {
            Spectrum::Eigenvalues => [root, root.copysign(beside)],
            Spectrum::SingularValues => [diagonal, beside],
        };
        let coupled = |(column, &pair): (usize, &Pair)| match column < half {
            true => (Pair { last: 0.0, ..pair }, upper * pair.last),
            false => (Pair { first: 0.0, ..pair }, lower * pair.first),
        };
        let (turned, z) = pairs.iter().enumerate().map(coupled).unzip();
        let mut join = Self {
            spectrum,
            turned,
            z,
            rotations: Vec::new(),
            order: Vec::new(),
            count: 0,
            scale: 1.0,
        };
        join.deflate(4.0 * roundoff);
        let mut is_pole = vec![false; pairs.len()];
        join.order.iter().for_each(|&column| is_pole[column] = true);
        join.count = join.order.len();
        (join.order).extend((0..pairs.len()).filter(|&column| !is_pole[column]));
        join
    }

    /// Lists the poles. What it drops or moves is within `tolerance` times the block's norm.
    fn deflate(&mut self, tolerance: f64) {
        let (len, is_singular) = (self.z.len(), self.spectrum == Spectrum::SingularValues);
        let null = len / 2 - 1;
        if is_singular {
            self.rotate(self.rotation(len - 1, null));
        }
        let z_norm = self.z.iter().fold(0.0, |norm: f64, z| norm.hypot(*z));
        let z_weight = if is_singular { 1.0 } else { z_norm };
        let mut coupled = Vec::from_iter((0..len).filter(|&column| self.z[column] != 0.0));
        let sizes = coupled
            .iter()
            .map(|&column| self.turned[column].value.abs());
        self.scale = sizes
            .fold(z_norm * z_weight, f64::max)
            .max(f64::MIN_POSITIVE);
        let negligible = tolerance * self.scale;
        coupled.retain(|&column| {
            self.z[column].abs() * z_weight > negligible && !(is_singular && column == null)
        });
        coupled.sort_by(|&a, &b| self.turned[a].value.total_cmp(&self.turned[b].value));

        for column in coupled {
            if let Some(&below) = self.order.last() {
                let rotation @ Rotation { cosine, sine, .. } = self.rotation(below, column);
                let gap = self.turned[column].value - self.turned[below].value;
                if (gap * cosine * sine).abs() <= negligible {
                    self.rotate(rotation);
                    self.turned[below].value += gap * sine * sine;
                    self.turned[column].value -= gap * sine * sine;
                    self.order.pop();
                }
            }
            self.order.push(column);
        }
        match self.order.first() {
            // The pole at zero cannot be set aside, so it is given weight and room.
            Some(&least) if is_singular => {
                self.turned[least].value = self.turned[least].value.max(negligible);
                self.z[null] = self.z[null].max(negligible);
                self.order.insert(0, null);
            }
            None if is_singular => self.turned[null].value = self.z[null],
            _ => {}
        }
    }

    /// The one that moves all of z's element `from` to `to`.
    fn rotation(&self, from: usize, to: usize) -> Rotation {
        let norm = self.z[from].hypot(self.z[to]);
        let [cosine, sine] = match norm < f64::MIN_POSITIVE {
            true => [1f64.copysign(self.z[to]), 0.0],
            false => [self.z[to] / norm, self.z[from] / norm],
        };
        let columns = [from, to];
        Rotation {
            cosine,
            sine,
            columns,
        }
    }

    fn rotate(&mut self, rotation: Rotation) {
        let (Rotation { cosine, sine, .. }, [p, q]) = (rotation, rotation.columns);
        let turn = |p: f64, q: f64| (cosine * p - sine * q, sine * p + cosine * q);
        let pairs = &mut self.turned;
        (pairs[p].first, pairs[q].first) = turn(pairs[p].first, pairs[q].first);
        (pairs[p].last, pairs[q].last) = turn(pairs[p].last, pairs[q].last);
        (self.z[p], self.z[q]) = (0.0, turn(self.z[p], self.z[q]).1);
        self.rotations.push(rotation);
    }

    /// merge.cl's `Pole` for each column of the joined block.
    pub fn poles(&self) -> impl Iterator<Item = [f64; POLE_FIELDS]> {
        let z_scale = match self.spectrum {
            Spectrum::Eigenvalues => self.scale.sqrt(),
            Spectrum::SingularValues => self.scale,
        };
        self.order.iter().enumerate().map(move |(place, &column)| {
            let (pair, rotation) = (self.turned[column], self.rotations.get(place));
            let rotation = rotation.copied().unwrap_or_default();
            [
                pair.value / self.scale,
                self.z[column] / z_scale,
                pair.first,
                pair.last,
                column as f64,
                rotation.cosine,
                rotation.sine,
                rotation.columns[0] as f64,
                rotation.columns[1] as f64,
                self.count as f64,
                self.rotations.len() as f64,
            ]
        })
    }

    /// The joined block's pairs, given what the device found in the place of each pole.
    pub fn finish(&self, root: impl Fn(usize) -> Pair) -> impl Iterator<Item = Pair> {
        (0..self.order.len()).map(move |place| match place < self.count {
            true => Pair {
                value: root(place).value * self.scale,
                ..root(place)
            },
            false => self.turned[self.order[place]],
        })
    }
}
