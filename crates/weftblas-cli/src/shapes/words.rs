//! The ways to write a column, a routine, a type or a number in a cell.

use anyhow::{Context, Result, anyhow, bail, ensure};
use weftblas::DType;
use weftblas::internals::call::SIZE_NAMES;
use weftblas::internals::tune::{TUNABLE, Tunable};

const OTHER_COLUMNS: &[&str] = &[
    "routine",
    "dtype",
    "trans",
    "transa",
    "transb",
    "layout",
    "aligned",
    "count",
    "weight",
    "weft_format",
    "weft_options",
];

/// Letters and digits only, in lower case.
pub fn plain(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

pub fn column_name(cell: &str) -> Option<&'static str> {
    let cell = plain(cell);
    let name = match cell.as_str() {
        "function" | "op" | "operation" => "routine",
        "type" | "datatype" | "precision" => "dtype",
        "transposes" | "transpose" => "trans",
        "transposea" => "transa",
        "transposeb" => "transb",
        "order" => "layout",
        "batches" | "batchcount" | "batchsize" => "batch",
        "calls" | "counts" | "numcalls" | "ncalls" | "callcount" => "count",
        "weftformat" => "weft_format",
        "weftoptions" => "weft_options",
        name => name,
    };
    OTHER_COLUMNS
        .iter()
        .chain(SIZE_NAMES)
        .copied()
        .find(|known| *known == name)
}

/// Whether a cell is what spreadsheets, databases, R or pandas write for no value.
pub fn marks_no_value(cell: &str) -> bool {
    matches!(plain(cell).as_str(), "na" | "nan" | "null" | "none" | "nil") || cell == "\\N"
}

/// The routine called `name`, or the one whose rows serve it.
fn stand_in(name: &str) -> Option<&'static Tunable> {
    Tunable::named(match name {
        "swap" | "scal" | "copy" | "had" | "rot" | "rotm" => "axpy",
        "dotu" | "dotc" | "nrm2" | "asum" | "sum" | "amax" | "amin" | "max" | "min" => "dot",
        "tbmv" => "gbmv",
        "tpmv" => "trmv",
        "tpsv" => "trsv",
        "hemv" | "spmv" | "hpmv" => "symv",
        "geru" | "gerc" => "ger",
        "her" | "syr2" | "her2" | "spr" | "hpr" | "spr2" | "hpr2" => "syr",
        "hemm" => "symm",
        "herk" | "syr2k" | "her2k" => "syrk",
        "conv2d" => "conv",
        name => name,
    })
}

/// A routine, and the type that its name implies if it is written as in BLAS: `dgemm`.
pub fn routine(name: &str) -> Result<(&'static Tunable, Option<DType>)> {
    let prefixes = [
        ('h', DType::F16),
        ('s', DType::F32),
        ('d', DType::F64),
        ('c', DType::C32),
        ('z', DType::C64),
    ];
    let lower = name.to_lowercase();
    let bare = lower.strip_prefix("cblas_").unwrap_or(&lower);
    // The type's letter follows the i of `isamax`.
    let is_search = bare.ends_with("max") || bare.ends_with("min");
    let bare = bare.strip_prefix('i').filter(|_| is_search).unwrap_or(bare);
    let prefixed = || {
        prefixes
            .iter()
            .find_map(|&(letter, dtype)| Some((stand_in(bare.strip_prefix(letter)?)?, Some(dtype))))
    };
    stand_in(bare)
        .map(|routine| (routine, None))
        .or_else(prefixed)
        .ok_or_else(|| {
            let known: Vec<_> = TUNABLE.iter().map(|routine| routine.name).collect();
            anyhow!(
                "{name:?} is not a routine that can be tuned; those are {}",
                known.join(", ")
            )
        })
}

/// A [`dtype`] that is a floating-point one.
pub fn scalar(name: &str) -> Result<DType> {
    let found = dtype(name)?;
    ensure!(
        !found.is_integer(),
        "the type must be a floating-point one, not {name:?}"
    );
    Ok(found)
}

/// A type by our name or another library's, such as `double` or `torch.float16`.
pub fn dtype(name: &str) -> Result<DType> {
    let unqualified = || {
        // Python prints `dtype('float32')` and `<class 'numpy.float32'>`.
        let name = name.split('\'').nth(1).unwrap_or(name);
        let (library, bare) = name.rsplit_once(['.', ':']).unwrap_or(("", name));
        // NumPy's `float` is a double.
        let is_clear = plain(bare) != "float" || library == "torch";
        bare_dtype(bare).filter(|_| is_clear && bare_dtype(library).is_none())
    };
    bare_dtype(name).or_else(unqualified).with_context(|| {
        let known = Vec::from_iter(DType::of_inputs().map(DType::name));
        format!("the type must be one of {}, not {name:?}", known.join(", "))
    })
}

fn bare_dtype(name: &str) -> Option<DType> {
    match plain(name).as_str() {
        "half" | "fp16" | "float16" => Some(DType::F16),
        "bfloat16" => Some(DType::BF16),
        "float" | "single" | "fp32" | "float32" => Some(DType::F32),
        "double" | "fp64" | "float64" => Some(DType::F64),
        "complex64" => Some(DType::C32),
        "complex128" | "cdouble" => Some(DType::C64),
        "int8" => Some(DType::I8),
        name => DType::of_input_named(name),
    }
}

/// A number that is not negative, perhaps with grouped thousands or a decimal comma.
pub fn number(cell: &str, separator: char) -> Result<f64> {
    let not_a_number = "that is not a number from 0 up";
    let groups = Vec::from_iter(cell.split(|c: char| c.is_whitespace() || "_'’".contains(c)));
    let is_thousands = |group: &&str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    ensure!(groups[1..].iter().all(is_thousands), not_a_number);
    let mut digits = groups.concat();
    let marks: Vec<(usize, char)> = digits
        .char_indices()
        .filter(|(_, c)| ".,".contains(*c))
        .collect();
    if let Some(&(at, last)) = marks.last() {
        let (whole, tail) = (&digits[..at], &digits[at + 1..]);
        let looks_grouped =
            tail.len() == 3 && tail.bytes().all(|c| c.is_ascii_digit()) && !whole.starts_with('0');
        let groups = match marks[..] {
            [_] if !looks_grouped || at > 3 => false,
            [(_, ',')] if separator == ',' => true,
            [_] => bail!(
                "that is ambiguous: write it without a thousands separator, or with fewer decimals"
            ),
            _ => looks_grouped && marks.iter().all(|(_, mark)| *mark == last),
        };
        let grouping = if groups {
            last
        } else if last == '.' {
            ','
        } else {
            '.'
        };
        digits = digits.replace(grouping, "").replace(',', ".");
    }
    digits
        .parse()
        .ok()
        .filter(|value| (0.0..=1e30).contains(value))
        .context(not_a_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blas_names_stand_for_the_routine_whose_rows_serve_them() {
        for (name, tuned, dtype) in [
            ("cblas_idamax", "dot", Some(DType::F64)),
            ("min", "dot", None),
            ("STBMV", "gbmv", Some(DType::F32)),
            ("tpsv", "trsv", None),
            ("herk", "syrk", None),
        ] {
            let (found, implied) = routine(name).unwrap();
            assert_eq!((found.name, implied), (tuned, dtype), "{name}");
        }
        assert!(routine("igemm").is_err());
    }
}
