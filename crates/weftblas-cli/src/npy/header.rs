//! The start of an `.npy` file: a magic string and a Python dictionary.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use py_literal::Value;
use weftblas::DType;

use super::read_exact;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const MAX_BYTES: usize = 10_000;
const TYPE_CODES: [(&str, Stored); 14] = [
    ("f2", Stored::Float(DType::F16)),
    ("f4", Stored::Float(DType::F32)),
    ("f8", Stored::Float(DType::F64)),
    ("c8", Stored::Float(DType::C32)),
    ("c16", Stored::Float(DType::C64)),
    ("b1", Stored::Bool),
    ("i1", Stored::Signed(1)),
    ("i2", Stored::Signed(2)),
    ("i4", Stored::Signed(4)),
    ("i8", Stored::Signed(8)),
    ("u1", Stored::Unsigned(1)),
    ("u2", Stored::Unsigned(2)),
    ("u4", Stored::Unsigned(4)),
    ("u8", Stored::Unsigned(8)),
];
const TYPE_ADVICE: &str = "weft reads bool, integers, float16 to float64, complex64 and \
                           complex128; convert the array with .astype(np.float32)";

/// The type of a file's elements. Integers have their size in bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    Float(DType),
    Bool,
    Signed(usize),
    Unsigned(usize),
}

impl Stored {
    pub fn size(self) -> usize {
        match self {
            Self::Float(dtype) => dtype.size(),
            Self::Bool => 1,
            Self::Signed(size) | Self::Unsigned(size) => size,
        }
    }

    /// The floating-point type that NumPy would promote it to.
    pub fn dtype(self) -> DType {
        match self {
            Self::Float(dtype) => dtype,
            _ if self.size() == 1 => DType::F16,
            _ if self.size() == 2 => DType::F32,
            _ => DType::F64,
        }
    }
}

pub struct Header {
    pub stored: Stored,
    pub big_endian: bool,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
}

impl Header {
    /// Also returns how many bytes it took.
    pub fn read(file: &mut dyn Read) -> Result<(Self, usize)> {
        let mut start = Vec::new();
        file.take(8).read_to_end(&mut start)?;
        let width = match start.strip_prefix(MAGIC) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => bail!("version {major}.{minor} of .npy is unknown"),
            _ => bail!("this is not an .npy file; load it with NumPy and save it with np.save"),
        };
        let mut length = [0; 4];
        read_exact(file, &mut length[..width])?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(
            length <= MAX_BYTES,
            "its header claims {length} bytes, and the limit is {MAX_BYTES}"
        );
        let mut text = vec![0; length];
        read_exact(file, &mut text)?;
        let header = Self::parse(&String::from_utf8_lossy(&text))?;
        Ok((header, start.len() + width + length))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let known = TYPE_CODES.iter().find(|(_, stored)| *stored == self.stored);
        let (code, _) = known.context("NumPy has no such type")?;
        let byte_order = if self.big_endian { '>' } else { '<' };
        let order = if self.fortran_order { "True" } else { "False" };
        let shape = String::from_iter(self.shape.iter().map(|extent| format!("{extent},")));
        let text = format!(
            "{{'descr': '{byte_order}{code}', 'fortran_order': {order}, 'shape': ({shape})}}"
        );
        // Spaces and a newline bring the data to a multiple of 64 bytes.
        let prefix = MAGIC.len() + 4;
        let length = (prefix + text.len() + 1).next_multiple_of(64) - prefix;
        let text = format!("{text:<0$}\n", length - 1);
        Ok([
            MAGIC,
            &[1, 0],
            &u16::try_from(length)?.to_le_bytes(),
            text.as_bytes(),
        ]
        .concat())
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
        let code = descr.trim_start_matches(['<', '>', '=', '|']);
        let Some((_, stored)) = TYPE_CODES.into_iter().find(|(known, _)| *known == code) else {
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
            stored,
            big_endian: descr.starts_with('>')
                || (cfg!(target_endian = "big") && !descr.starts_with('<')),
            shape: shape.collect::<Result<_>>()?,
            fortran_order: field("fortran_order")
                .and_then(Value::as_boolean)
                .with_context(damaged)?,
        })
    }
}
