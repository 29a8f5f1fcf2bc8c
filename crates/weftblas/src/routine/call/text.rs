//! A call's text form: the routine, the type, the transposes, the sizes, and then options.

use std::fmt;
use std::str::FromStr;

use super::{Call, Flag, Kind, Routine, refuse};
use crate::types::{DType, Error, Result};

/// Sizes that are written after their names, and left out if they are 1.
pub const NAMED_SIZES: [&str; 3] = ["stride", "batch", "groups"];

impl Call {
    /// Its transposes, such as `TN`; empty for a routine that has none.
    pub fn letters(&self) -> String {
        let ops = &self.ops[..self.routine.op_count()];
        ops.iter().map(|op| format!("{op:?}")).collect()
    }

    /// The words of its options.
    pub fn options(&self) -> Vec<String> {
        let output = self.precision.output;
        let converts = self.converts().then(|| format!("{output}-out"));
        let flags = Flag::ALL.iter().filter(|&&(flag, _)| self.has(flag));
        (converts.into_iter())
            .chain(flags.map(|&(_, word)| word.into()))
            .collect()
    }

    /// The same with more [`options`](Self::options), between spaces or commas.
    pub fn with_options(mut self, text: &str) -> Result<Self> {
        for word in words(text) {
            if let Some(output) = word.strip_suffix("-out") {
                let output = if output == DType::I32.name() {
                    DType::I32
                } else {
                    dtype(output)?
                };
                self.precision = self.precision.with_output(output);
            } else if let Some(flag) = flag(&word) {
                self = self.with(flag, true);
            } else {
                return refuse(format!("{word:?} is no option"));
            }
        }
        self.checked()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name(), self.dtype())?;
        if self.routine.op_count() > 0 {
            write!(f, " {}", self.letters())?;
        }
        for (name, size) in self.routine.sizes().iter().zip(self.sizes) {
            match NAMED_SIZES.contains(name) {
                true if size == 1 => {}
                true => write!(f, ", {name} {size}")?,
                false => write!(f, " {size}")?,
            }
        }
        (self.options().iter()).try_for_each(|word| write!(f, ", {word}"))
    }
}

fn words(text: &str) -> Vec<String> {
    let spaced = text.to_lowercase().replace(',', " ");
    spaced.split_whitespace().map(String::from).collect()
}

fn flag(word: &str) -> Option<Flag> {
    Some(Flag::ALL.iter().find(|(_, own)| *own == word)?.0)
}

fn dtype(word: &str) -> Result<DType> {
    let known = || Vec::from_iter(DType::of_inputs().map(DType::name)).join(", ");
    DType::of_input_named(word).map_or_else(
        || refuse(format!("the type must be one of {}, not {word:?}", known())),
        Ok,
    )
}

/// Takes the word at `place`, which holds `what`.
fn take(words: &mut Vec<String>, place: usize, what: &str) -> Result<String> {
    match place < words.len() {
        true => Ok(words.remove(place)),
        false => refuse(format!("{what} is missing")),
    }
}

/// Takes `word` from anywhere, and gives the place that it had.
fn take_word(words: &mut Vec<String>, word: &str) -> Option<usize> {
    let place = words.iter().position(|own| own == word)?;
    words.remove(place);
    Some(place)
}

fn take_size(words: &mut Vec<String>, place: usize, name: &str) -> Result<usize> {
    let word = take(words, place, name)?;
    (word.parse()).or_else(|_| refuse(format!("{name} must be from 1 up, not {word:?}")))
}

impl FromStr for Call {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut options, mut words): (Vec<_>, Vec<_>) = (words(text).into_iter())
            .partition(|word| flag(word).is_some() || word.ends_with("-out"));
        let first = take(&mut words, 0, "a routine")?;
        let listed = first.strip_suffix("-listed");
        options.extend(listed.map(|_| "listed".into()));
        let mut name = listed.unwrap_or(&first);
        let routine = Routine::named(if name == "gemm-tf32" { "gemm" } else { name })?;
        let (kind, names) = (routine.kind(), routine.sizes());
        let dtype = if name == "gemm" && take_word(&mut words, "tf32").is_some() {
            name = "gemm-tf32";
            DType::F32
        } else {
            dtype(&take(&mut words, 0, "a type")?)?
        };

        let mut sizes = [1; 8];
        for (size, name) in sizes.iter_mut().zip(names) {
            if NAMED_SIZES.contains(name)
                && let Some(place) = take_word(&mut words, name)
            {
                *size = take_size(&mut words, place, name)?;
            }
        }
        let is_letters = |word: &String| word.chars().all(char::is_alphabetic);
        let letters = (words.iter().position(is_letters))
            .filter(|_| routine.op_count() > 0)
            .map(|place| words.remove(place));

        // The axes that each number gives: in the short forms, one may give several.
        let axes: &[&[usize]] = match kind {
            Kind::Conv if letters.is_none() => &[&[6], &[0], &[1, 2], &[3], &[4]],
            Kind::Gemm if listed.is_some() => &[&[0, 1, 2]],
            Kind::Symm | Kind::Syrk | Kind::TriangularMm if words.len() == 1 => &[&[0, 1]],
            _ => &[&[0][..], &[1], &[2], &[3], &[4]]
                [..names.iter().filter(|n| !NAMED_SIZES.contains(n)).count()],
        };
        for axes in axes {
            let size = take_size(&mut words, 0, names[axes[0]])?;
            axes.iter().for_each(|&axis| sizes[axis] = size);
        }
        if !words.is_empty() {
            return refuse(format!("{:?} is left over", words.join(" ")));
        }
        let letters = letters.unwrap_or_else(|| "N".repeat(routine.op_count()));
        Self::new(name, dtype, &letters, &sizes)?.with_options(&options.join(" "))
    }
}

impl From<Call> for String {
    fn from(call: Call) -> Self {
        call.to_string()
    }
}

impl TryFrom<String> for Call {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_is_read_back_from_its_text() {
        let mut rng = fastrand::Rng::with_seed(0);
        for routine in Routine::all() {
            for _ in 0..40 {
                let letters: String = (0..routine.op_count())
                    .flat_map(|_| rng.choice(routine.letters().as_bytes()))
                    .map(|&letter| char::from(letter))
                    .collect();
                let sizes = routine.small_sizes(&mut rng);
                let plain = |dtype| Call::new(routine.name, dtype, &letters, &sizes);
                let drawn = plain(rng.choice(Vec::from_iter(DType::of_inputs())).unwrap());
                let mut call = drawn.or_else(|_| plain(DType::F32)).unwrap();
                for word in Flag::ALL.map(|(_, word)| word).iter().chain(&["f32-out"]) {
                    let other = call.with_options(word).ok().filter(|_| rng.bool());
                    call = other.unwrap_or(call);
                }
                assert_eq!(call.to_string().parse::<Call>().unwrap(), call, "{call}");
            }
        }
    }

    #[test]
    fn every_transposed_layer_has_an_output() {
        for (size, stride) in (1..9).flat_map(|size| (1..9).map(move |stride| (size, stride))) {
            let call: Call = format!("conv f32 1 1 1 1 {size}, stride {stride}, transposed")
                .parse()
                .unwrap();
            let sides = call.convolution().transposed_output().unwrap();
            assert_eq!(sides, call.output_sides());
            assert_eq!(
                sides[0],
                stride + usize::from(stride == 1 && size % 2 == 0),
                "{call}"
            );
        }
    }

    #[test]
    fn short_forms_mean_the_long_ones() {
        for (short, long) in [
            ("GEMM tf32 tn 1 2 3", "gemm-tf32 f32 TN 1 2 3"),
            (
                "gemm f16 NT relu 1 2 3 bias",
                "gemm f16 NT 1 2 3, bias, relu",
            ),
            (
                "gemm-listed f32 8, batch 5",
                "gemm f32 NN 8 8 8, batch 5, listed",
            ),
            ("axpy-listed f64 8, batch 5", "axpy f64 8, batch 5, listed"),
            ("tbsv c64 40 3 upper c", "tbsv c64 C 40 3, upper"),
            ("trsm f32 9 upper t right", "trsm f32 T 9 9, upper, right"),
            ("syrk f32 9 4, batch 2", "syrk f32 N 9 4, batch 2"),
            (
                "conv f32 2 3 9 4 7, stride 2",
                "conv f32 N 3 9 9 4 7, stride 2, batch 2",
            ),
        ] {
            assert_eq!(short.parse::<Call>().unwrap().to_string(), long);
        }
    }

    #[test]
    fn options_must_suit_the_routine_and_each_other() {
        for (text, cause) in [
            ("gemv f32 N 2 2, bias", "no option `bias`"),
            ("gemm f64 NN 2 2 2, f32-out", "no f32-out"),
            ("gemm f32 NN 2 2 2, relu, gelu", "do not go together"),
            ("gemm f32 NN 2 2 2, listed, bias", "do not go together"),
            ("axpy-listed f32 1, batch 20000000", "batch must be from 1"),
            ("syrk c32 4 c", "transposes must be"),
            ("dot f32 4, batch 2", "left over"),
        ] {
            let error = text.parse::<Call>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
