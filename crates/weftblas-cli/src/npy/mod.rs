//! NumPy's `.npy` files, alone or as the one member of an `.npz` archive.
//!
//! No library reads all that this does. npyz 0.9 and ndarray-npy 0.11 both refuse Python 2's
//! headers, and allocate whatever length a header claims for itself. npyz also refuses a type such
//! as `=f4`, and overflows on an absurd shape; ndarray-npy has no float16.

mod header;

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use weftblas::{Complex64, DType};
use weftblas_check::Array;

use crate::output::say;
use crate::{destination, memory};
use header::{Header, Stored};

const MAX_DATA_BYTES: u64 = 1 << 40;

/// An array with its shape.
pub struct Npy {
    pub array: Array,
    pub shape: Vec<usize>,
    /// The first axis is contiguous, not the last.
    pub fortran_order: bool,
    /// The file held integers or truth values.
    pub is_integer: bool,
    /// One of its integers that even f64 has to round.
    pub inexact: Option<i128>,
}

impl Npy {
    pub fn new(array: Array, shape: Vec<usize>, fortran_order: bool) -> Self {
        Self {
            array,
            shape,
            fortran_order,
            is_integer: false,
            inexact: None,
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut file = BufReader::new(File::open(path)?);
            let facts = file.get_ref().metadata()?;
            if file.fill_buf()?.starts_with(b"PK") {
                ensure!(
                    facts.is_file(),
                    "an .npz archive must be a file, not a pipe"
                );
                return Self::read_archive(file);
            }
            Self::read_array(&mut file, facts.is_file().then_some(facts.len()))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_archive(file: BufReader<File>) -> Result<Self> {
        let damaged = "the .npz archive is damaged or cut short";
        let mut archive = zip::ZipArchive::new(file).context(damaged)?;
        let names = archive.file_names().take(5);
        let names = Vec::from_iter(names.map(|name| name.trim_end_matches(".npy")));
        ensure!(
            names.len() == 1,
            "the archive has {} members, not one array{}; save the one that you want with np.save",
            archive.len(),
            if names.is_empty() {
                String::new()
            } else {
                format!(" (such as {})", names.join(", "))
            }
        );
        let mut member = archive
            .by_index(0)
            .context("its member cannot be unpacked; save it with np.save")?;
        let size = member.size();
        let npy = Self::read_array(&mut member, Some(size))?;
        // The checksum is compared at the member's end.
        io::copy(&mut member, &mut io::sink()).context(damaged)?;
        Ok(npy)
    }

    /// `size` is the whole file's, if that is known.
    fn read_array(file: &mut dyn Read, size: Option<u64>) -> Result<Self> {
        let (header, start) = Header::read(file)?;
        let Header {
            stored,
            big_endian,
            shape,
            fortran_order,
        } = header;
        let dtype = stored.dtype();
        let len = byte_count(dtype, &shape)? / dtype.size();
        let (bytes, present) = (
            len * stored.size(),
            size.unwrap_or(u64::MAX).saturating_sub(start as u64),
        );
        ensure!(
            present >= bytes as u64,
            "the file is truncated: shape {shape:?} needs {bytes} bytes of data, and it has {present}"
        );
        let mut npy = Self::new(memory::zeros(dtype, len)?, shape, fortran_order);
        if stored != Stored::Float(dtype) {
            npy.read_integers(file, stored, big_endian)?;
            return Ok(npy);
        }
        read_exact(file, npy.array.bytes_mut())?;
        if big_endian != cfg!(target_endian = "big") {
            let parts = npy.array.bytes_mut().chunks_exact_mut(dtype.real().size());
            parts.for_each(<[u8]>::reverse);
        }
        Ok(npy)
    }

    fn read_integers(
        &mut self,
        file: &mut dyn Read,
        stored: Stored,
        big_endian: bool,
    ) -> Result<()> {
        let (mut file, size) = (BufReader::new(file), stored.size());
        self.is_integer = true;
        for index in 0..self.array.len() {
            // The element goes to the top of a word, so that a shift extends its sign.
            let mut word = [0; 8];
            read_exact(&mut file, &mut word[..size])?;
            if !big_endian {
                word[..size].reverse();
            }
            let shift = 64 - 8 * size;
            let value = match stored {
                Stored::Bool => i128::from(word[0] != 0),
                Stored::Signed(_) => (i64::from_be_bytes(word) >> shift).into(),
                _ => (u64::from_be_bytes(word) >> shift).into(),
            };
            let rounded = value as f64;
            if rounded as i128 != value {
                self.inexact.get_or_insert(value);
            }
            self.array.set(index, rounded.into());
        }
        Ok(())
    }

    /// Replaces `path` in one step. NumPy has no bf16, so that is saved as f32.
    pub fn write(self, path: &Path) -> Result<()> {
        let dtype = self.array.dtype();
        let dtype = if dtype == DType::BF16 {
            DType::F32
        } else {
            dtype
        };
        let header = Header {
            stored: Stored::Float(dtype),
            big_endian: cfg!(target_endian = "big"),
            shape: self.shape.clone(),
            fortran_order: self.fortran_order,
        };
        destination::write(path, |file| {
            let array = self.converted(dtype)?;
            file.write_all(&header.to_bytes()?)?;
            Ok(file.write_all(array.bytes())?)
        })
    }

    /// Its elements rounded to `dtype`, which must have the range for them.
    pub fn converted(self, dtype: DType) -> Result<Array> {
        let given = self.array.dtype();
        if dtype == given {
            return Ok(self.array);
        }
        ensure!(
            dtype.is_complex() || !given.is_complex(),
            "it is complex; use --dtype c32 or c64"
        );
        let mut array = memory::zeros(dtype, self.array.len())?;
        for place in 0..array.len() {
            let value = self.array.get(place);
            array.set(place, value);
            if let Some(part) = overflowed(value, array.get(place)) {
                let index = (self.strides().into_iter().zip(&self.shape))
                    .map(|(stride, extent)| place / stride as usize % extent);
                bail!(
                    "its element {:?} is {part:e}, and {}",
                    Vec::from_iter(index),
                    range_advice(dtype)
                );
            }
        }
        Ok(array)
    }

    /// The array repeated to fill `shape`, as NumPy broadcasts it.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self> {
        if self.shape == shape {
            return Ok(self);
        }
        let ours = self.shape.iter().rev();
        ensure!(
            self.shape.len() <= shape.len()
                && (ours.zip(shape.iter().rev()))
                    .all(|(ours, theirs)| ours == theirs || *ours == 1),
            "its shape is {:?}, which NumPy would not broadcast to the result's, {shape:?}",
            self.shape
        );
        let (dtype, strides) = (self.array.dtype(), self.strides());
        let mut array = memory::zeros(dtype, byte_count(dtype, shape)? / dtype.size())?;
        for (mut index, element) in array.bytes_mut().chunks_exact_mut(dtype.size()).enumerate() {
            let mut place = 0;
            for (axis, extent) in (0..self.shape.len()).rev().zip(shape.iter().rev()) {
                place += index % extent % self.shape[axis] * strides[axis] as usize;
                index /= extent;
            }
            element.copy_from_slice(&self.array.bytes()[place * dtype.size()..][..dtype.size()]);
        }
        Ok(Self {
            array,
            shape: shape.to_vec(),
            fortran_order: false,
            ..self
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

/// Refuses a path that cannot be written, and warns of one whose name promises another format.
pub fn claim(path: &Path) -> Result<()> {
    destination::claim(path)?;
    if (path.extension()).is_some_and(|ending| !ending.eq_ignore_ascii_case("npy")) {
        let path = path.display();
        say!(
            "weft: warning: {path} is written in NumPy's .npy format, whatever its name; read it with np.load"
        );
    }
    Ok(())
}

/// The part of `value` that rounding has made infinite.
pub fn overflowed(value: Complex64, rounded: Complex64) -> Option<f64> {
    let parts = [(value.re, rounded.re), (value.im, rounded.im)];
    let (part, _) =
        (parts.into_iter()).find(|(part, rounded)| part.is_finite() && rounded.is_infinite())?;
    Some(part)
}

pub fn range_advice(dtype: DType) -> String {
    let greatest = dtype.format().greatest;
    format!("{dtype} ends at {greatest:.2e}; choose a wider type with --dtype")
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

fn read_exact(file: &mut (impl Read + ?Sized), bytes: &mut [u8]) -> Result<()> {
    match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!("the file is truncated"),
        result => Ok(result?),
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
            "{'descr': '>i2', 'fortran_order': False, 'shape': (3, 2), }",
        ];
        let files = headers.map(|header| {
            [
                &b"\x93NUMPY"[..],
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
                assert!(npy.array.len() == len && len < bytes.len());
                assert!(npy.strides().iter().all(|&stride| stride > 0));
            }
        });
    }
}
