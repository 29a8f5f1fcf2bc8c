//! Files of shapes, as `WEFT_RECORD`, people and spreadsheets write them.

mod row;
mod words;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use weftblas::internals::call::{Call, SIZE_NAMES};

use row::Row;
use words::plain;
pub use words::routine;

const MAX_BYTES: u64 = 32 << 20;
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

/// Distinct shapes in their first order, with their counts or weights summed.
#[derive(Debug, PartialEq)]
pub struct Shapes {
    pub weighted: Vec<(Call, f64)>,
    /// Whether the weights are counts of calls.
    pub counted: bool,
}

pub fn read(path: &Path) -> Result<Shapes> {
    let read = || -> Result<Shapes> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_BYTES,
            "it is larger than {} MiB",
            MAX_BYTES >> 20
        );
        parse(&String::from_utf8_lossy(&bytes))
    };
    read().with_context(|| format!("cannot read shapes from {}", path.display()))
}

/// The distinct calls of a file, in their first order.
pub fn read_calls(path: &Path) -> Result<Vec<Call>> {
    Ok(read(path)?.weighted.iter().map(|(call, _)| *call).collect())
}

fn column_name(cell: &str) -> Option<&'static str> {
    let cell = plain(cell);
    let name = match cell.as_str() {
        "function" | "op" | "operation" => "routine",
        "type" | "datatype" | "precision" => "dtype",
        "transposes" | "transpose" => "trans",
        "transposea" => "transa",
        "transposeb" => "transb",
        "order" => "layout",
        "batches" | "batchcount" | "batchsize" => "batch",
        "calls" | "counts" => "count",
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

/// Each cell's column, if the cells are a header.
fn header<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Vec<Option<&'static str>>> {
    let columns: Vec<_> = cells.map(column_name).collect();
    let has_size = columns
        .iter()
        .flatten()
        .any(|name| SIZE_NAMES.contains(name));
    (has_size && columns.contains(&Some("routine"))).then_some(columns)
}

fn parse(text: &str) -> Result<Shapes> {
    let lines: Vec<&str> = text.lines().flat_map(|line| line.split('\r')).collect();
    let mut splits = lines.iter().enumerate().flat_map(|(index, line)| {
        [',', ';', '\t', '|', ' '].map(|separator| (index, line, separator))
    });
    let is_header = |line: &str, separator| {
        header(line.split(separator)).is_some() && !(separator == ' ' && line.contains([',', ';']))
    };
    let (first, _, separator) = splits.find(|(_, line, separator)| is_header(line, *separator)).context(
        "no header row names the columns; it needs UTF-8 text that starts like `routine,dtype,trans,m,n,k,count`",
    )?;
    let table = lines[first..]
        .iter()
        .enumerate()
        .map(|(index, line)| match separator {
            _ if index > 0 && line.trim_start().starts_with('#') => " ".to_owned(),
            // The reader's line numbers leave out empty lines.
            _ if line.trim().is_empty() => " ".to_owned(),
            ' ' => line.split_whitespace().collect::<Vec<_>>().join(" "),
            _ => (*line).to_owned(),
        });
    let table = table.collect::<Vec<_>>().join("\n");
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(table.as_bytes());

    let mut shapes = Shapes {
        weighted: Vec::new(),
        counted: false,
    };
    let (mut columns, mut places) = (Vec::new(), HashMap::new());
    for record in reader.records() {
        let record = record?;
        let line = first as u64 + record.position().map_or(0, csv::Position::line);
        if let Some(named) = header(record.iter()) {
            columns = named;
        } else if record
            .iter()
            .map(plain)
            .find(|cell| !cell.is_empty())
            .is_some_and(|first| first != "total")
        {
            let read = Row::new(&columns, &record, separator)
                .and_then(|row| Ok((row.shape()?, row.weight()?, row.get("count").is_some())));
            let (shape, weight, counted) = read.with_context(|| format!("line {line}"))?;
            shapes.counted |= counted;
            let place = *places.entry(shape).or_insert(shapes.weighted.len());
            match shapes.weighted.get_mut(place) {
                Some((_, sum)) => *sum += weight,
                None => shapes.weighted.push((shape, weight)),
            }
        }
    }
    shapes.weighted.retain(|(_, weight)| *weight > 0.0);
    ensure!(!shapes.weighted.is_empty(), "it lists no calls");
    Ok(shapes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "routine,dtype,trans,m,n,k,count\ngemm,f32,TN,4096,16,1024,1500\ngemm,f64,NN,8,8,8,1\n";

    #[test]
    fn reads_the_same_table_however_it_was_saved() {
        let clean = parse(CLEAN).unwrap();
        let listed: Vec<_> = clean
            .weighted
            .iter()
            .map(|(shape, count)| format!("{shape} x{count}"))
            .collect();
        assert_eq!(
            listed,
            ["gemm f32 TN 4096 16 1024 x1500", "gemm f64 NN 8 8 8 x1"]
        );
        for saved in [
            "\u{feff}My model's calls;;\r\n;;\r\nRoutine; M;N;K;TransA;TransB;Calls;Note\r\nSGEMM;4096,0;16;1 024;T;N;1,5E+03;\"a;\nb\"\r\n;;\r\ndgemm;8;8;8;;;1;\r\n",
            "# notes\nroutine  type   trans m    n  k    count\ngemm     float  tn    4096 16 1024 1000\n\n# more\ngemm double nn 8 8 8 1\ngemm f32 CN 4096 16 1024 500\nTotal: 1501",
            "routine,layout,trans,m,n,k,count\rgemm,row-major,NT,16,\"4,096\",1024.0,\"1,500\"\rcount,routine,m,n,k\r1,dgemm,8,8,8\r0,gemm,9,9,9",
        ] {
            assert_eq!(parse(saved).unwrap(), clean, "{saved}");
        }
        assert!(!parse("routine,m,n,k\ngemm,1,2,3").unwrap().counted);
    }

    #[test]
    fn every_recorded_row_is_read_back_as_its_call() {
        use weftblas::DType;
        use weftblas::internals::call::{Flag, shapes_header};

        let mut rng = fastrand::Rng::with_seed(0);
        for routine in weftblas::internals::tune::TUNABLE {
            for _ in 0..50 {
                let variant = rng.choice(routine.variants).unwrap();
                let sizes = Vec::from_iter(routine.sizes().iter().map(|_| rng.usize(1..20)));
                let plain = |dtype| routine.call(dtype, variant, &sizes);
                let drawn = plain(*rng.choice(DType::ALL).unwrap());
                let mut call = drawn.or_else(|_| plain(DType::F32)).unwrap();
                for word in ["f32-out", "bias", "relu", "gelu", "listed"] {
                    let other = call.with_options(word).ok().filter(|_| rng.bool());
                    call = other.unwrap_or(call);
                }
                if routine.name == "axpy" && !call.has(Flag::Listed) {
                    call.sizes[1] = 1;
                }
                let call = call.aligned(rng.bool());
                let file = shapes_header() + &call.shapes_row().0;
                assert_eq!(parse(&file).unwrap().weighted, [(call, 1.0)], "{file}");
            }
        }
    }

    #[test]
    fn fuzz_shapes() {
        let header = format!(
            "routine,dtype,trans,{},aligned,weight\n",
            SIZE_NAMES.join(",")
        );
        let row = |routine: &weftblas::internals::tune::Tunable| {
            let (name, sizes) = (routine.name, "12,".repeat(SIZE_NAMES.len()));
            format!("{header}{name},f32,{},{sizes}yes,2\n", routine.variants[0])
        };
        let mut tables = Vec::from_iter(weftblas::internals::tune::TUNABLE.iter().map(row));
        tables.push(
            "Routine;Layout;M;N;K;TransA;Calls\r\nSGEMM;row;4096,0;1 024;\"8\";T;1,5E+03".into(),
        );
        weftblas_fuzz::fuzz(3000, &tables, |bytes| {
            let shapes = parse(&String::from_utf8_lossy(bytes));
            for (shape, weight) in shapes.into_iter().flat_map(|shapes| shapes.weighted) {
                let (work, _) = shape.work();
                assert!(
                    work > 0.0 && weight > 0.0 && (work * weight).is_finite(),
                    "{shape}"
                );
            }
        });
    }

    #[test]
    fn names_the_line_and_the_cause() {
        for (row, cause) in [
            ("gemmm,f32,NN,1,2,3,1", "not a routine"),
            ("gemm,f33,NN,1,2,3,1", "f33"),
            ("dgemm,f32,NN,1,2,3,1", "contradicts"),
            ("gemm,f32,NX,1,2,3,1", "NX"),
            ("gemm,f32,NN,1,2,,1", "needs `k`"),
            ("gemm,f32,NN,0,2,3,1", "from 1"),
            ("gemm,f32,NN,-1,2,3,1", "from 0 up"),
            ("gemm,f32,NN,1.5,2,3,1", "whole"),
            ("gemm,f32,NN,4.000,2,3,1", "ambiguous"),
            ("gemm,f32,NN,1,2,3,1,000", "beyond the last column"),
            ("gemm,f32,NN,1e12,1e12,3,1", "too large"),
            ("gemm,f32,NN,1,2,3,NaN", "from 0 up"),
        ] {
            let message = format!(
                "{:#}",
                parse(&format!("title\n{CLEAN}\n{row}")).unwrap_err()
            );
            assert!(
                message.starts_with("line 6") && message.contains(cause),
                "{message}"
            );
        }
        assert!(
            parse("gemm,f32,NN,1,2,3")
                .unwrap_err()
                .to_string()
                .contains("header")
        );
        let newer = parse("routine,n,weft_format\naxpy,8,1\nfrob,8,3").unwrap_err();
        assert!(format!("{newer:#}").starts_with("line 3: it has the newer format 3"));
        assert!(
            parse("routine,m,n,k\n")
                .unwrap_err()
                .to_string()
                .contains("no calls")
        );
    }
}
