//! A list that only grows, and is read with no lock: a library's constructor may call BLAS while
//! it holds the loader's, and a lock may be held for ever after a fork.

use std::sync::OnceLock;

pub struct Chain<T>(OnceLock<Box<(T, Chain<T>)>>);

impl<T> Chain<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The first item that `fits`, or else a new one, which must.
    #[inline(always)]
    pub fn find_or_add(&self, fits: impl Fn(&T) -> bool, make: impl Fn() -> T) -> &T {
        let mut chain = self;
        loop {
            match chain.0.get().map(|link| &**link) {
                Some((item, _)) if fits(item) => return item,
                Some((_, rest)) => chain = rest,
                // If another thread was quicker, its item is looked at instead.
                None => chain.add(&make),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn add(&self, make: &dyn Fn() -> T) {
        drop(self.0.set(Box::new((make(), Self::new()))));
    }
}
