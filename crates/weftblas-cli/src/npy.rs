//! NumPy's `.npy` files: a magic string, a Python dictionary, and the elements.
//!
//! No library reads all that this does. npyz 0.9 and ndarray-npy 0.11 both refuse Python 2's
//! headers, and allocate whatever length a header claims for itself. npyz also refuses a type such
//! as `=f4`, and overflows on an absurd shape; ndarray-npy has no float16.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use py_literal::Value;
use weftblas::DType;
use weftblas_check::Array;

use crate::output;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;
const MAX_DATA_BYTES: u64 = 1 << 40;
const TYPE_CODES: [(&str, DType); 5] = [
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C32),
    ("c16", DType::C64),
];
const NATIVE_ORDER: char = if cfg!(target_endian = "big") {
    '>'
} else {
    '<'
};
const TYPE_ADVICE: &str = "weft reads float16, float32, float64, complex64 and complex128; \
                           convert the array with .astype(np.float32)";

/// An array with its shape.
pub struct Npy {
    pub array: Array,
    pub shape: Vec<usize>,
    /// The first axis is contiguous, not the last.
    pub fortran_order: bool,
}

struct Header {
    dtype: DType,
    swapped: bool,
    shape: Vec<usize>,
    fortran_order: bool,
}

impl Npy {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_file(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_file(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let Header {
            dtype,
            swapped,
            shape,
            fortran_order,
        } = Header::read(&mut file)?;
        let bytes = byte_count(dtype, &shape)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            let present = metadata.len().saturating_sub(file.stream_position()?);
            ensure!(
                present >= bytes as u64,
                "the file is truncated: shape {shape:?} needs {bytes} bytes of data, and it has {present}"
            );
        }
        let mut array = allocate(dtype, bytes)?;
        read_exact(&mut file, array.bytes_mut())?;
        if swapped {
            let part = dtype.size() / if dtype.is_complex() { 2 } else { 1 };
            array
                .bytes_mut()
                .chunks_exact_mut(part)
                .for_each(<[u8]>::reverse);
        }
        Ok(Self {
            array,
            shape,
            fortran_order,
        })
    }

    /// Replaces `path` in one step. NumPy has no bf16, so that is saved as f32.
    pub fn write(self, path: &Path) -> Result<()> {
        let known = TYPE_CODES
            .into_iter()
            .find(|(_, dtype)| *dtype == self.array.dtype());
        let (code, dtype) = known.unwrap_or(("f4", DType::F32));
        let order = if self.fortran_order { "True" } else { "False" };
        let shape: String = self
            .shape
            .iter()
            .map(|extent| format!("{extent},"))
            .collect();
        let header = format!(
            "{{'descr': '{NATIVE_ORDER}{code}', 'fortran_order': {order}, 'shape': ({shape})}}"
        );
        // Spaces and a newline bring the data to a multiple of 64 bytes.
        let prefix = MAGIC.len() + 4;
        let length = (prefix + header.len() + 1).next_multiple_of(64) - prefix;
        output::write_file(path, |file| {
            file.write_all(&[MAGIC, &[1, 0], &u16::try_from(length)?.to_le_bytes()].concat())?;
            writeln!(file, "{header:<0$}", length - 1)?;
            Ok(file.write_all(self.array.converted(dtype).bytes())?)
        })
    }

    /// Elements from one index to the next, on each axis.
    pub fn strides(&self) -> Vec<isize> {
        let stride = |axis: usize| {
            let faster = if self.fortran_order {
                &self.shape[..axis]
            } else {
                &self.shape[axis + 1..]
            };
            faster
                .iter()
                .map(|&extent| extent.max(1) as isize)
                .product()
        };
        (0..self.shape.len()).map(stride).collect()
    }
}

/// The size of an array's data, within the limit. An empty axis does not excuse an absurd one.
pub fn byte_count(dtype: DType, shape: &[usize]) -> Result<usize> {
    let bytes = shape.iter().try_fold(dtype.size(), |bytes, &extent| {
        bytes.checked_mul(extent.max(1))
    });
    match bytes {
        Some(bytes) if bytes as u64 <= MAX_DATA_BYTES => {
            Ok(if shape.contains(&0) { 0 } else { bytes })
        }
        _ => bail!("shape {shape:?} is beyond the limit of 1 TiB an array"),
    }
}

pub fn allocate(dtype: DType, bytes: usize) -> Result<Array> {
    // A failed allocation aborts, so ask first.
    Vec::<u8>::new()
        .try_reserve_exact(bytes)
        .with_context(|| format!("no memory for {bytes} bytes"))?;
    Ok(Array::zeros(dtype, bytes / dtype.size()))
}

fn read_exact(file: &mut File, bytes: &mut [u8]) -> Result<()> {
    match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!("the file is truncated"),
        result => Ok(result?),
    }
}

impl Header {
    fn read(file: &mut File) -> Result<Self> {
        let mut start = Vec::new();
        file.take(8).read_to_end(&mut start)?;
        ensure!(
            !start.starts_with(b"PK"),
            "this is an .npz archive; save one array with np.save"
        );
        let width = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => bail!("version {major}.{minor} of .npy is unknown"),
            _ => bail!("this is not an .npy file, as np.save writes them"),
        };
        let mut length = [0; 4];
        read_exact(file, &mut length[..width])?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(
            length <= MAX_HEADER_BYTES,
            "its header claims {length} bytes, and the limit is {MAX_HEADER_BYTES}"
        );
        let mut text = vec![0; length];
        read_exact(file, &mut text)?;
        Self::parse(&String::from_utf8_lossy(&text))
    }

    fn parse(text: &str) -> Result<Self> {
        // Only record types nest, and the parser backtracks at every level.
        let flat = text.matches(['(', '[', '{']).count() <= 2;
        ensure!(flat, "record arrays are not supported: {TYPE_ADVICE}");
        // Python 2 wrote `(3L, 4L)`.
        let dictionary = text.trim().replace('L', "").parse::<Value>().ok();
        let damaged = || format!("its header is damaged: {:.200?}", text.trim());
        let entries = dictionary
            .as_ref()
            .and_then(Value::as_dict)
            .with_context(damaged)?;
        let field = |name: &str| {
            let mut entries = entries.iter();
            Some(
                &entries
                    .find(|(key, _)| key.as_string().is_some_and(|key| key == name))?
                    .1,
            )
        };

        let descr = field("descr")
            .and_then(Value::as_string)
            .with_context(damaged)?;
        let code = descr.trim_start_matches(['<', '>', '=']);
        let Some((_, dtype)) = TYPE_CODES.into_iter().find(|(known, _)| *known == code) else {
            bail!("dtype {descr:?} is not supported: {TYPE_ADVICE}");
        };
        let extents = field("shape")
            .and_then(Value::as_tuple)
            .with_context(damaged)?;
        let shape = extents.iter().map(|extent| {
            let extent = extent.as_integer().with_context(damaged)?;
            usize::try_from(extent)
                .ok()
                .with_context(|| format!("an extent of {extent} is impossible"))
        });
        Ok(Self {
            dtype,
            swapped: descr.starts_with(['<', '>']) && !descr.starts_with(NATIVE_ORDER),
            shape: shape.collect::<Result<_>>()?,
            fortran_order: field("fortran_order")
                .and_then(Value::as_boolean)
                .with_context(damaged)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_npy_files() {
        let headers = [
            "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }",
            "{\"descr\": \">c16\", \"fortran_order\": True, \"shape\": (1L, 0L, 4L)}",
        ];
        let files = headers.map(|header| {
            [
                MAGIC,
                &[1, 0, 100, 0],
                format!("{header:100}").as_bytes(),
                &[0; 64],
            ]
            .concat()
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        weftblas_fuzz::fuzz(1000, &files, |bytes| {
            std::fs::write(&file, bytes).unwrap();
            if let Ok(npy) = Npy::read(file.path()) {
                let len: usize = npy.shape.iter().product();
                assert!(npy.array.len() == len && npy.array.bytes().len() < bytes.len());
                assert!(npy.strides().iter().all(|&stride| stride > 0));
            }
        });
    }
}
