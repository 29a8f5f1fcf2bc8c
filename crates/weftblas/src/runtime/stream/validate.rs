//! The checks that every routine makes before it enqueues anything.

use weftblas_cl::Memory;

use super::Stream;
use crate::runtime::View;
use crate::types::{Error, ErrorKind, Result};

impl Stream {
    /// Checks an output against the device, itself and the inputs, each given with its name.
    ///
    /// An input is a batch as long as the output's, or a single operand that all members share.
    pub(crate) fn check_operands(
        &self,
        (name, output): (&'static str, &View<'_>),
        inputs: &[(&'static str, &View<'_>)],
    ) -> Result<()> {
        self.check_usable(name, output)?;
        if !output.memory.is_writable() {
            return Err(Error::invalid(name, "its buffer is read-only"));
        }
        if output.layout.overlaps_itself() {
            let cause = "its strides make elements or batch members of the output overlap";
            return Err(Error::of(ErrorKind::Overlap, name, cause));
        }
        for &(input_name, input) in inputs {
            self.check_usable(input_name, input)?;
            let (given, wanted) = (input.layout.batch, output.layout.batch);
            if given != wanted && given != 1 {
                let cause =
                    format!("it is a batch of {given}, but `{name}` is a batch of {wanted}");
                return Err(Error::of(ErrorKind::Shape, input_name, cause));
            }
            if output.overlaps(input) {
                return Err(Error::of(
                    ErrorKind::Overlap,
                    name,
                    format!("the output overlaps the input `{input_name}`"),
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn check_usable(&self, name: &'static str, view: &View<'_>) -> Result<()> {
        let info = self.device.info();
        if view.dtype.is_double() && !info.has_f64 {
            let cause = format!(
                "it is {}, but {} has no double precision",
                view.dtype, info.name
            );
            return Err(Error::of(ErrorKind::Unsupported, name, cause));
        }
        self.check_context(name, view.memory)
    }

    pub(crate) fn check_context(&self, name: &'static str, memory: &Memory) -> Result<()> {
        if memory.belongs_to(&self.device.0.context) {
            return Ok(());
        }
        let cause = "its buffer belongs to another OpenCL context than the stream";
        Err(Error::of(ErrorKind::ForeignContext, name, cause))
    }
}
