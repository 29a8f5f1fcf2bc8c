//! One row of a file, as a shape and its weight.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use weftblas::DType;
use weftblas::internals::call::{Call, NAMED_SIZES, SHAPES_FORMAT, SIZE_NAMES};
use weftblas::internals::tune::Tunable;

use super::words::{dtype, marks_no_value, number, plain, routine};

pub struct Row<'a> {
    cells: HashMap<&'static str, &'a str>,
    separator: char,
    /// Cells are missing, and they were taken to be the last.
    is_guess: bool,
}

impl<'a> Row<'a> {
    pub fn new(
        columns: &[Option<&'static str>],
        record: &[&'a str],
        separator: char,
        is_guess: bool,
    ) -> Result<Self> {
        let mut cells = HashMap::new();
        for (place, cell) in record
            .iter()
            .map(|cell| cell.trim().trim_matches(['"', '\'']))
            .enumerate()
        {
            match columns.get(place) {
                _ if cell.chars().all(|c| "-–—".contains(c)) => {}
                // An unknown count or type is not the default one.
                Some(Some("routine" | "dtype" | "count" | "weight")) if marks_no_value(cell) => {
                    let name = columns[place].unwrap_or_default();
                    bail!(
                        "`{name}` is {cell:?}; give its value, or leave the cell empty for the default"
                    )
                }
                _ if marks_no_value(cell) => {}
                Some(Some(name)) => ensure!(
                    cells.insert(*name, cell).is_none_or(|other| other == cell),
                    "two columns give `{name}`; rename or remove one"
                ),
                Some(None) => {}
                None => {
                    bail!(
                        "{cell:?} is beyond the last column; put text that has a separator in quotes, and write numbers without one"
                    )
                }
            }
        }
        Ok(Self {
            cells,
            separator,
            is_guess,
        })
    }

    pub fn get(&self, column: &str) -> Option<&str> {
        self.cells.get(column).copied()
    }

    fn number(&self, column: &str) -> Result<Option<f64>> {
        let parse =
            |cell| number(cell, self.separator).with_context(|| format!("`{column}` is {cell:?}"));
        self.get(column).map(parse).transpose()
    }

    pub fn weight(&self) -> Result<f64> {
        Ok(self.number("count")?.unwrap_or(1.0) * self.number("weight")?.unwrap_or(1.0))
    }

    /// One of two choices, each with several spellings; `true` is the second.
    fn choice(&self, column: &str, spellings: [&[&str]; 2]) -> Result<Option<bool>> {
        let Some(cell) = self.get(column) else {
            return Ok(None);
        };
        let place = spellings
            .iter()
            .position(|words| words.contains(&plain(cell).as_str()));
        let place = place.with_context(|| {
            format!(
                "`{column}` is {cell:?}, not {} or {}",
                spellings[0][0], spellings[1][0]
            )
        })?;
        Ok(Some(place == 1))
    }

    pub fn shape(&self) -> Result<Call> {
        let format = self.number("weft_format")?.unwrap_or(1.0);
        ensure!(
            format <= SHAPES_FORMAT.into(),
            "it has the newer format {format}, and this release reads {SHAPES_FORMAT}; update weftblas"
        );
        let (routine, implied) =
            routine(self.get("routine").context(
                "`routine` is empty; name one, or put `# ` before a line that is no call",
            )?)?;
        let given = self.get("dtype").map(dtype).transpose()?;
        ensure!(
            implied.zip(given).is_none_or(|(a, b)| a == b),
            "`dtype` contradicts the routine's first letter; drop one of the two"
        );
        let options = self.get("weft_options").unwrap_or_default();
        // Only a list makes a batch of `axpy` differ from one long vector.
        let names = match routine.name {
            "axpy" if options.is_empty() => &["n"],
            _ => routine.sizes(),
        };
        let is_needed = |name: &&str| names.contains(name) && !NAMED_SIZES.contains(name);
        let mut numbers = SIZE_NAMES.iter().chain(&["count", "weight"]);
        ensure!(
            !self.is_guess || numbers.all(|name| self.get(name).is_none() || is_needed(name)),
            "a cell is missing, and the spaces do not show which; write `-` in each empty cell"
        );
        let size = |name: &&str| match self.number(name)? {
            Some(size) if size.fract() == 0.0 => Ok(size as usize),
            Some(size) => bail!("`{name}` is {size}, not a whole number"),
            None if NAMED_SIZES.contains(name) => Ok(1),
            None => bail!(
                "{} needs `{name}`, and this row has no value for it",
                routine.name
            ),
        };
        let mut sizes = names.iter().map(size).collect::<Result<Vec<_>>>()?;
        let mut transposes = self.transposes(routine)?;
        let row_major = self.choice(
            "layout",
            [
                &["col", "column", "colmajor", "columnmajor"],
                &["row", "rowmajor"],
            ],
        )?;
        // A row-major matrix is its transpose in column-major order.
        if row_major == Some(true) {
            let is_left_sided = routine.is_made_of_products() && names[0] == "m";
            ensure!(
                !is_left_sided && routine.name != "conv",
                "{} has no row-major form here: give the column-major call",
                routine.name
            );
            if names.contains(&"m") && names.contains(&"n") {
                sizes.swap(0, 1);
            }
            transposes = match transposes.as_str() {
                _ if routine.variants.len() == 1 => transposes,
                "N" => "T".into(),
                "T" => "N".into(),
                both => both.chars().rev().collect(),
            };
        }
        let aligned = self.choice(
            "aligned",
            [&["no", "n", "false", "0"], &["yes", "y", "true", "1"]],
        )?;
        let call = routine.call(given.or(implied).unwrap_or(DType::F32), &transposes, &sizes)?;
        let call = call.with_options(options)?;
        Ok(aligned.map_or(call, |aligned| call.aligned(aligned)))
    }

    fn transposes(&self, routine: &Tunable) -> Result<String> {
        if let [only] = routine.variants {
            return Ok((*only).to_owned());
        }
        let letters = routine.variants[0].len();
        if let Some(cell) = self.get("trans") {
            // Conjugating costs nothing, so it has no rows of its own.
            let given = plain(cell).replace('c', "t");
            return Ok(if given.len() == letters {
                given.to_uppercase()
            } else {
                cell.to_owned()
            });
        }
        let spellings: [&[&str]; 2] = [
            &["n", "no", "notrans", "false", "0"],
            &["t", "c", "yes", "trans", "conjtrans", "true", "1"],
        ];
        let letter = |column: &&str| {
            Ok(if self.choice(column, spellings)? == Some(true) {
                'T'
            } else {
                'N'
            })
        };
        ["transa", "transb"]
            .iter()
            .take(letters)
            .map(letter)
            .collect()
    }
}
