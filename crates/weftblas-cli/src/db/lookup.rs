//! `weft db lookup`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use weftblas::internals::call::Call;
use weftblas::internals::db::{Choice, DeviceName, Level, Store, Table, choices_for};
use weftblas::internals::{FAMILIES, Key, Model, Prediction, family, pretend};
use weftblas::{DType, DeviceInfo};

use super::described::Described;
use super::{count, shape_text, warn_of};
use crate::{Globals, output, parse_dtype, shapes};

#[derive(clap::Args)]
pub struct Args {
    /// Kernel families, or calls such as "gemm f32 NN 1536 768 3072, bias"
    #[arg(value_name = "FAMILY|CALL", default_values = ["gemm", "gemv"])]
    families: Vec<String>,
    /// The calls in this CSV file, as WEFT_RECORD writes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["families", "dtype", "class", "shape"])]
    shapes: Option<PathBuf>,
    /// The element type [default: f32]
    #[arg(long, value_parser = parse_dtype)]
    dtype: Option<DType>,
    /// The stride class, such as NT or NN-odd [default: each aligned one]
    #[arg(long)]
    class: Option<String>,
    /// The extents: MxNxK or MxNxKxBATCH for gemm, MxN for gemv [default: 4096 each]
    #[arg(long, value_parser = parse_shape)]
    shape: Option<std::vec::Vec<usize>>,
    /// Show the fallbacks too, and the rows that are passed over
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    described: Described,
}

fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let extents: Option<Vec<_>> = (text.split(['x', 'X', ',']))
        .map(|extent| extent.trim().parse().ok().filter(|&extent| extent > 0))
        .collect();
    let fits = |extents: &Vec<usize>| {
        let product = extents
            .iter()
            .try_fold(1usize, |product, &extent| product.checked_mul(extent));
        extents.len() <= 4 && product.is_some_and(|product| product.ilog2() < 56)
    };
    extents.filter(fits).context(
        "a shape is up to four positive extents, as in 4096x16x4096, with a product under 2^56",
    )
}

impl Args {
    fn keys(&self) -> Result<Vec<(Key, [usize; 4])>> {
        let (mut keys, mut classes) = (Vec::new(), Vec::<&str>::new());
        let is_bytes = self.dtype == Some(DType::I8);
        ensure!(
            !is_bytes
                || self
                    .class
                    .as_ref()
                    .is_none_or(|class| class.eq_ignore_ascii_case("TN")),
            "--class must be TN for i8, since other operands are copied until they lie so"
        );
        for name in &self.families {
            let family = family(&name.to_lowercase()).with_context(|| {
                let known: Vec<_> = FAMILIES.iter().map(|family| family.name()).collect();
                format!(
                    "the family must be one of {}, not {name:?}",
                    known.join(", ")
                )
            })?;
            if is_bytes && family.name() != "gemm" {
                ensure!(self.families.contains(&"gemm".into()), "only gemm takes i8");
                continue;
            }
            let axes = if family.name().starts_with("gemm") {
                3
            } else {
                2
            };
            let shape = self.shape.clone().unwrap_or(vec![4096; axes]);
            // With several families, a shape is for those that have so many extents.
            if self.families.len() > 1 && (shape.len() >= 3) != (axes == 3) {
                continue;
            }
            classes.extend(family.classes());
            for (index, class) in (0..).zip(family.classes()) {
                let is_aligned = !class.contains('-') && (!is_bytes || *class == "TN");
                if self
                    .class
                    .as_ref()
                    .map_or(is_aligned, |wanted| wanted.eq_ignore_ascii_case(class))
                {
                    let key = Key::new(family, self.dtype.unwrap_or(DType::F32), index, &shape);
                    keys.push((
                        key,
                        std::array::from_fn(|axis| *shape.get(axis).unwrap_or(&1)),
                    ));
                }
            }
        }
        ensure!(
            !keys.is_empty(),
            "--class must be one of {}",
            classes.join(", ")
        );
        Ok(keys)
    }

    /// The calls that it names: none if it names families.
    fn calls(&self) -> Result<Vec<Call>> {
        if let Some(path) = &self.shapes {
            return shapes::read_calls(path);
        }
        let texts = match &self.families[..] {
            [first, ..] if first.trim().contains(' ') => self.families.clone(),
            [_, dtype, ..] if dtype == "tf32" || parse_dtype(dtype).is_ok() => {
                vec![self.families.join(" ")]
            }
            _ => return Ok(Vec::new()),
        };
        ensure!(
            self.dtype.is_none() && self.class.is_none() && self.shape.is_none(),
            "--dtype, --class and --shape are for a family, and a call gives its own"
        );
        texts.iter().map(|text| crate::parse_call(text)).collect()
    }
}

/// A key, perhaps with the call that has it, and what is considered for it.
type Question = (Key, Option<Call>, Vec<Choice>);

/// The distinct tuned steps of each call. A device that is present stands in for a described one.
fn planned(
    globals: &Globals,
    table: &Table,
    info: &DeviceInfo,
    calls: &[Call],
) -> Result<Vec<Question>> {
    let mut stream = pretend(&globals.open_device()?, info.clone())?.stream()?;
    let mut questions = Vec::new();
    for call in calls {
        let steps = (call.plan(&mut stream)).with_context(|| format!("cannot plan {call}"))?;
        if steps.is_empty() {
            output::say!("weft: {call} runs no kernel that can be tuned");
        }
        let mut seen = HashSet::new();
        for step in steps
            .iter()
            .filter(|step| seen.insert((step.key, step.config)))
        {
            questions.push((step.key, Some(*call), choices_for(table, step)));
        }
    }
    Ok(questions)
}

#[derive(Serialize)]
struct Bucket {
    family: &'static str,
    dtype: &'static str,
    class: &'static str,
    shape: [usize; 4],
}

impl Bucket {
    fn of(key: Key) -> Self {
        Self {
            family: key.family.name(),
            dtype: key.dtype.name(),
            class: key.class_name(),
            shape: key.extents(),
        }
    }
}

#[derive(Serialize)]
struct Explained {
    config: String,
    level: &'static str,
    why: String,
    row: Option<Bucket>,
    shipped: bool,
    stale: bool,
    passed_over: Option<&'static str>,
    /// For a member of the portfolio.
    predicted: Option<Predicted>,
}

#[derive(Serialize)]
struct Predicted {
    microseconds: f32,
    tile: [usize; 2],
    tiles: usize,
    /// The tiles whose sums are split, and into how many parts.
    split_tiles: usize,
    splits: usize,
    /// An operand is copied first, to align it better.
    realigns: bool,
}

impl Predicted {
    fn of((model, Prediction { cut, microseconds }): (Model, Prediction)) -> Self {
        let (tile, tiles) = model.tiles_of(cut);
        Self {
            microseconds,
            tile,
            tiles,
            split_tiles: tiles % cut.wave,
            splits: cut.splits,
            realigns: cut.realigns,
        }
    }

    fn describe(&self) -> String {
        let Self {
            microseconds,
            tile: [rows, cols],
            tiles,
            split_tiles,
            splits,
            realigns,
        } = *self;
        let split = format!(", {split_tiles} of them split {splits} ways");
        let copy = if realigns {
            ", after a copy that aligns an operand"
        } else {
            ""
        };
        let split = if split_tiles > 0 { &split } else { "" };
        format!(
            "predicted {microseconds:.1} us, as {} of {rows}x{cols}{split}{copy}",
            count(tiles, "tile")
        )
    }
}

#[derive(Serialize)]
struct Answer {
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<Call>,
    #[serde(flatten)]
    bucket: Bucket,
    /// The winner first, and those that are passed over last.
    choices: Vec<Explained>,
}

fn explain(choice: Choice) -> Explained {
    let across = |group: &str| {
        format!(
            "best across {} of {group}",
            count(choice.devices, "measured device")
        )
    };
    let (level, mut why) = match choice.level {
        Level::Device => ("device", "measured on a device of this name".into()),
        Level::Architecture => ("architecture", across("this architecture")),
        Level::StartingPoint => (
            "starting-point",
            "starting point from CLBlast's tuner".into(),
        ),
        Level::Vendor => ("vendor", across("this vendor and type")),
        Level::Everything => ("everything", across("this type")),
        Level::Rule => ("rule", "built-in rule for this vendor".into()),
        Level::Computed => ("computed", "computed from the device's limits".into()),
    };
    if choice.predicted.is_some() {
        let costs = match choice.level {
            Level::Architecture => "measured on a device of this architecture",
            Level::Vendor => "measured on a device of this vendor and type",
            _ => &why,
        };
        why = format!(
            "{} portfolio: {costs}",
            if choice.passed_over.is_none() {
                "fastest of the"
            } else {
                "in the"
            }
        );
        why += &choice
            .row
            .map(|row| format!(", for {}", row.class_name()))
            .unwrap_or_default();
    } else if let Some(row) = choice.row {
        why += &format!(", at {} {}", row.class_name(), shape_text(row.extents()));
    }
    for (applies, note) in [
        (choice.shipped, "; shipped"),
        (choice.stale, "; stale, from another driver"),
    ] {
        why += if applies { note } else { "" };
    }
    Explained {
        config: choice.config.to_string(),
        level,
        why,
        row: choice.row.map(Bucket::of),
        shipped: choice.shipped,
        stale: choice.stale,
        passed_over: choice.passed_over,
        predicted: choice.predicted.map(Predicted::of),
    }
}

pub fn run(globals: &Globals, store: &Store, args: &Args) -> Result<()> {
    let calls = args.calls()?;
    let keys = calls.is_empty().then(|| args.keys()).transpose()?;
    let info = args.described.info(globals, store)?;
    let table = store.table(&info);
    warn_of(&table.problems);
    let at = |(key, extents)| (key, None, table.choices_at(&key, extents));
    let questions = match keys {
        Some(keys) => keys.into_iter().map(at).collect(),
        None => planned(globals, &table, &info, &calls)?,
    };
    let device = DeviceName::of(&info);
    let mut answers = Vec::new();
    for (key, call, choices) in questions {
        let mut choices: Vec<_> = choices.into_iter().map(explain).collect();
        choices.sort_by_key(|choice| choice.passed_over.is_some());
        ensure!(
            choices
                .first()
                .is_some_and(|first| first.passed_over.is_none()),
            "no kernel for {key} fits {device}"
        );
        answers.push(Answer {
            call,
            bucket: Bucket::of(key),
            choices,
        });
    }
    if globals.json {
        return output::print_json(&serde_json::json!({ "device": device, "calls": answers }));
    }
    output::print(device)?;
    for Answer {
        call,
        bucket,
        choices,
    } in answers
    {
        let call = call.map(|call| format!("{call}: ")).unwrap_or_default();
        let (family, dtype, class) = (bucket.family, bucket.dtype, bucket.class);
        let shape = shape_text(bucket.shape);
        output::print(format!("{call}{family} {dtype} {class} {shape}"))?;
        // A member of a portfolio is shown with those that it beat.
        let has_rivals = choices[0].predicted.is_some();
        for (place, choice) in choices.iter().enumerate() {
            let Explained {
                config,
                why,
                passed_over,
                predicted,
                ..
            } = choice;
            let predicted = predicted.as_ref().map(Predicted::describe);
            if place == 0 || args.all {
                let verdict = passed_over.map(|cause| format!("; passed over: {cause}"));
                output::print(format!(
                    "  {config}\n    {why}{}",
                    verdict.unwrap_or_default()
                ))?;
                predicted
                    .map(|line| output::print(format!("    {line}")))
                    .transpose()?;
            } else if let Some(line) = predicted.filter(|_| has_rivals) {
                output::print(format!("  slower: {config}\n    {line}"))?;
            }
        }
    }
    Ok(())
}
