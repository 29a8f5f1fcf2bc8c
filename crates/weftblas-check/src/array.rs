//! Host arrays whose element type is known at run time, so the reference is compiled once.

use weftblas::{Complex64, DType, MatrixElement, with_element};

/// `value`, rounded to `dtype`.
pub fn round(dtype: DType, value: Complex64) -> Complex64 {
    with_element!(dtype, T => T::nearest_to(value).exact_value())
}

pub fn conjugate_if(wanted: bool, value: Complex64) -> Complex64 {
    if wanted { value.conj() } else { value }
}

/// Elements of one type, in the machine's byte order.
#[derive(Clone, Debug)]
pub struct Array {
    dtype: DType,
    len: usize,
    /// Words rather than bytes, for every type's alignment.
    words: Vec<u64>,
}

impl Array {
    fn of_words(dtype: DType, len: usize, word: u64) -> Self {
        Self {
            dtype,
            len,
            words: vec![word; (len * dtype.size()).div_ceil(8)],
        }
    }

    /// `len` zeros.
    pub fn zeros(dtype: DType, len: usize) -> Self {
        Self::of_words(dtype, len, 0)
    }

    /// `len` NaNs, or in an integer type -1.
    pub fn nans(dtype: DType, len: usize) -> Self {
        Self::of_words(dtype, len, u64::MAX)
    }

    /// The values of `element`, rounded to `dtype`.
    pub fn from_fn(dtype: DType, len: usize, mut element: impl FnMut(usize) -> Complex64) -> Self {
        let mut array = Self::zeros(dtype, len);
        for index in 0..len {
            array.set(index, element(index));
        }
        array
    }

    /// This array over and over, up to `len` elements.
    pub fn cycled(&self, len: usize) -> Self {
        let mut array = Self::zeros(self.dtype, len);
        for chunk in array.bytes_mut().chunks_mut(self.bytes().len()) {
            chunk.copy_from_slice(&self.bytes()[..chunk.len()]);
        }
        array
    }

    /// Makes it `len` elements of `dtype`, with any values, in the memory that it has.
    pub fn resize(&mut self, dtype: DType, len: usize) {
        (self.dtype, self.len) = (dtype, len);
        let words = (len * dtype.size()).div_ceil(8);
        self.words.resize(words.max(self.words.len()), 0);
    }

    /// The same values, rounded to `dtype`.
    pub fn converted(self, dtype: DType) -> Self {
        if dtype == self.dtype {
            self
        } else {
            Self::from_fn(dtype, self.len, |i| self.get(i))
        }
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len * self.dtype.size()]
    }

    /// The elements' bytes.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len * self.dtype.size()]
    }

    /// The elements, which must be of type `T`.
    pub fn as_slice<T: MatrixElement>(&self) -> &[T] {
        assert_eq!(T::STORED_AS, self.dtype);
        bytemuck::cast_slice(self.bytes())
    }

    /// One element.
    pub fn get(&self, index: usize) -> Complex64 {
        with_element!(self.dtype, T => self.as_slice::<T>()[index].exact_value())
    }

    /// Rounds `value` into one element.
    pub fn set(&mut self, index: usize, value: Complex64) {
        with_element!(self.dtype, T => bytemuck::cast_slice_mut(self.bytes_mut())[index] = T::nearest_to(value));
    }
}
