//! Files of shapes, as `WEFT_RECORD`, people and spreadsheets write them.

mod row;
mod table;
mod words;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use weftblas::internals::call::Call;

use crate::output::say;
pub use words::{dtype, routine, scalar};

const MAX_BYTES: u64 = 32 << 20;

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
        let (shapes, notes) = parse_with_notes(&String::from_utf8_lossy(&bytes))?;
        for note in notes {
            say!("weft: {}: {note}", path.display());
        }
        Ok(shapes)
    };
    read().with_context(|| format!("cannot read shapes from {}", path.display()))
}

/// The distinct calls of a file, in their first order.
pub fn read_calls(path: &Path) -> Result<Vec<Call>> {
    Ok(read(path)?.weighted.iter().map(|(call, _)| *call).collect())
}

/// Also returns what the user should know of the parts that were passed over.
fn parse_with_notes(text: &str) -> Result<(Shapes, Vec<String>)> {
    // Other encodings keep ASCII as it is, and only notes have anything else.
    ensure!(
        text.chars().take(1024).filter(|&c| c == '\0').count() < 3,
        "it is not UTF-8 text, but UTF-16 or a workbook perhaps; save it as CSV in UTF-8"
    );
    let mut shapes = Shapes {
        weighted: Vec::new(),
        counted: false,
    };
    let mut places = HashMap::new();
    let notes = table::rows(text.trim_start_matches('\u{feff}'), |row| {
        let (shape, weight) = (row.shape()?, row.weight()?);
        shapes.counted |= row.get("count").is_some();
        let place = *places.entry(shape).or_insert(shapes.weighted.len());
        match shapes.weighted.get_mut(place) {
            Some((_, sum)) => *sum += weight,
            None => shapes.weighted.push((shape, weight)),
        }
        Ok(())
    })?;
    shapes.weighted.retain(|(_, weight)| *weight > 0.0);
    ensure!(
        !shapes.weighted.is_empty(),
        "it lists no calls; add a row under the header, with a count above 0"
    );
    Ok((shapes, notes))
}

#[cfg(test)]
mod tests {
    use weftblas::internals::call::SIZE_NAMES;

    use super::*;

    fn parse(text: &str) -> Result<Shapes> {
        Ok(parse_with_notes(text)?.0)
    }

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
    fn blank_cells_labels_and_notes_move_no_value_and_hide_no_row() {
        let clean =
            parse("routine,dtype,m,n,k,batch,count\ngemm,f16,64,8,512,,5000\ngemv,f32,9,128,,4,")
                .unwrap();
        let left = "\
            routine  dtype  m   n    k    note         batch  count\n\
            gemm     f16    64  8    512  two words           5000\n\
            gemv     f32    9   128       a \"stray 1   4";
        let pandas = "  routine dtype   m    n      k  batch   count
0    gemm   f16  64    8  512.0    NaN  5000.0
1    gemv   f32   9  128           4.0";
        for saved in [
            left,
            pandas,
            "label,routine,dtype,m,n,k,batch,count\n\"two\nlines\",gemm,f16,64,8,512,,5000\n\0,gemv,f32,9,128,,4",
            "Routine list by size\n# routine dtype m n k batch count\ngemm half 64 8 512 - 5000\ngemv f32 9 128 - 4 -",
            "layer,routine,dtype,m,n,k,batch,count\nTotal,gemm,torch.float16,64,8,512,NA,5000\n#N/A,gemv,<class 'numpy.float32'>,9,128,null,4,\nTotal,,,,,,,5001",
            "routine, note, dtype, trans, m, n, k, batch, count\ngemm, \"a, b\", dtype('float16'), NN, 64, 8, 512, —, \"5,000\"\ngemv, op, tf.float32, N, 9, 128, , 4",
        ] {
            assert_eq!(parse(saved).unwrap(), clean, "{saved}");
        }
        let (_, notes) = parse_with_notes("layer,routine,n,hits\n#fc,dot,8,2\nfc,dot,9,2").unwrap();
        assert!(notes[0].ends_with(r#""layer", "hits""#) && notes[1].starts_with("line 2"));
    }

    #[test]
    fn what_could_be_read_two_ways_is_refused() {
        for (text, cause) in [
            (
                "routine n batch count\ntrsv 64 5000",
                "line 2: a cell is missing",
            ),
            (
                "routine m n k count\ngemv 64 64 5000",
                "line 2: a cell is missing",
            ),
            ("routine,n,note\ndot,8,\"big\ndot,9,x", "line 2: a quote"),
            ("routine,n,note\ndot,8,\"big\ndot,9,12\"", "line 2: a quote"),
            ("routine,n,note,count\ndot,8,\"big,5", "line 2: a quote"),
            (
                "routine,n,a,count,b\ndot,8,\"big,5,\"small",
                "line 2: a quote",
            ),
            ("id,routine,n\n1,dot,8\n#2,dot,9", "line 3: its `#`"),
            ("dot,8\nroutine,n\ndot,9", "line 1: this call is above"),
            (
                "routine\tn\t\tcount\ndot\t8\t5",
                "line 2: \"5\" is in a column with no name",
            ),
            ("r\0o\0u\0", "it is not UTF-8"),
        ] {
            let message = format!("{:#}", parse(text).unwrap_err());
            assert!(message.starts_with(cause), "{text}: {message}");
        }
        assert!(parse("routine m n k batch count\ngemm 8 8 8").is_ok());
    }

    #[test]
    fn every_recorded_row_is_read_back_as_its_call() {
        use weftblas::DType;
        use weftblas::internals::call::{Flag, Routine, shapes_header};

        let mut rng = fastrand::Rng::with_seed(0);
        for routine in weftblas::internals::tune::TUNABLE {
            for _ in 0..50 {
                let variant = rng.choice(routine.variants).unwrap();
                let sizes = Routine::named(routine.name.trim_end_matches("-tf32"))
                    .unwrap()
                    .small_sizes(&mut rng);
                let plain = |dtype| routine.call(dtype, variant, &sizes);
                let drawn = plain(*rng.choice(DType::ALL).unwrap());
                let mut call = drawn.or_else(|_| plain(DType::F32)).unwrap();
                for word in [
                    "f32-out",
                    "bias",
                    "relu",
                    "gelu",
                    "listed",
                    "transposed",
                    "winograd",
                ] {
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
            ("gemm,f32,NN,1,2,3,1,5", "beyond the last column"),
            ("gemm,f32,NN,4,096,2,3", "one number or two"),
            ("gemm,f32,NN,8,192,2,3,", "one number or two"),
            ("gemm,f32,NN,8 8,2,3,1", "from 0 up"),
            ("gemm,f32,NN,1,2,N/A,1", "needs `k`"),
            ("gemm,np.float,NN,1,2,3,1", "np.float"),
            ("gemm,f32,NN,1e12,1e12,3,1", "too large"),
            ("gemm,f32,NN,1,2,3,NaN", "leave the cell empty"),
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
