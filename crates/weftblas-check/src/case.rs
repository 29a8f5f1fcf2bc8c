//! One checked call, and the ways in which it can fail.

use std::fmt;

use weftblas::internals::{Cut, Force, control, poison_scratch};
use weftblas::{Device, ErrorKind, Stream};

/// Why a case did not pass.
#[derive(Debug)]
pub enum Failure {
    /// The result is wrong, or memory round it has changed.
    Wrong(String),
    /// A forced kernel does not serve this call, which is its right.
    Declined(String),
    /// The library or the driver returned an error.
    Error(String),
}

impl From<weftblas::Error> for Failure {
    fn from(error: weftblas::Error) -> Self {
        match error.kind() {
            ErrorKind::Unsupported => Self::Declined(error.to_string()),
            _ => Self::Error(error.to_string()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Wrong(cause) | Self::Declined(cause) | Self::Error(cause)) = self;
        f.write_str(cause)
    }
}

impl std::error::Error for Failure {}

/// A case's `details`, then each remark that applies.
pub(crate) fn remarked(
    details: String,
    remarks: impl IntoIterator<Item = (bool, String)>,
) -> String {
    let applying = remarks.into_iter().filter(|(applies, _)| *applies);
    applying.fold(details, |text, (_, remark)| text + " " + &remark)
}

/// Cases that share their programs, and so are best run by one process.
pub type Group = Vec<Case>;

type Body = Box<dyn Fn(&mut Stream) -> Result<(), Failure>>;

/// One call with its check. It holds no data until it runs.
pub struct Case {
    /// The routine, the kernel and, as the last word, the type: `gemm tiles f32`.
    pub subject: String,
    /// The subject, then what sets this case apart.
    pub name: String,
    /// The kernel or configuration that it checks; `None` for the device's own choice.
    pub force: Option<Force>,
    /// How its products are cut, in place of the fastest way.
    pub cut: Option<Cut>,
    body: Body,
}

impl Case {
    /// A case of `routine` on the type called `dtype`.
    pub fn new(
        routine: &str,
        force: Option<Force>,
        dtype: impl fmt::Display,
        details: impl fmt::Display,
        body: impl Fn(&mut Stream) -> Result<(), Failure> + 'static,
    ) -> Self {
        let kernel = force.map_or("tuned", |force| force.kernel().name);
        let subject = format!("{routine} {kernel} {dtype}");
        Self {
            name: format!("{subject} {details}"),
            subject,
            force,
            cut: None,
            body: Box::new(body),
        }
    }

    /// The same case on the device that `elsewhere` makes of the usual one.
    pub(crate) fn moved(
        self,
        remark: &str,
        elsewhere: impl Fn(&Device) -> weftblas::Result<Device> + 'static,
    ) -> Self {
        let (body, force) = (self.body, self.force);
        Self {
            name: format!("{} {remark}", self.name),
            subject: self.subject,
            force,
            cut: None,
            body: Box::new(move |stream| {
                let mut stream = elsewhere(stream.device())?.stream()?;
                control(&mut stream).force(force);
                body(&mut stream)
            }),
        }
    }

    /// Its subject without the type.
    pub fn routine_and_kernel(&self) -> &str {
        self.subject.rsplit_once(' ').unwrap_or_default().0
    }

    /// Runs it. A failure names the configuration that ran.
    pub fn run(&self, stream: &mut Stream) -> Result<(), Failure> {
        poison_scratch(stream)?;
        control(stream).force(self.force);
        (control(stream).cut, control(stream).last) = (self.cut, None);
        let outcome = (self.body)(stream);
        let config = match (self.force, control(stream).last) {
            (Some(Force::Config(config)), _) | (_, Some((_, config))) => format!("[{config}] "),
            _ => String::new(),
        };
        control(stream).force(None);
        control(stream).cut = None;
        outcome.map_err(|failure| match failure {
            Failure::Declined(_) if self.force.is_some() => failure,
            Failure::Wrong(cause) => Failure::Wrong(config + &cause),
            Failure::Declined(cause) | Failure::Error(cause) => Failure::Error(config + &cause),
        })
    }
}
