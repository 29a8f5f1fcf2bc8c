//! The inside of a worker process.

use weftblas_cl::{Context, DeviceId};

use super::protocol::{Answer, Reply, Request, WORKER_VARIABLE};
use super::{blas, custom, warm};
use crate::runtime::{Device, Stream};
use crate::tune::child::{leave, reply, requests};
use crate::types::{Error, ErrorKind, Result};

/// In a process that a tuner started as its worker, serves the tuner and never returns.
/// In any other process, does nothing. Call it first in `main`.
pub fn serve_if_worker() {
    let Ok(device_index) = std::env::var(WORKER_VARIABLE) else {
        return;
    };
    let requests = requests::<Request>();
    let opened = open(&device_index);
    reply(
        &Reply::Started(opened.as_ref().map(drop).map_err(Error::to_string)),
        &[],
    );
    let Ok(mut stream) = opened else { leave() };
    let (mut blas, mut custom) = (blas::Runner::default(), custom::Runner::default());
    for (request, payload) in requests {
        let result = match request {
            Request::Blas(request) => blas.serve(&mut stream, request),
            Request::Custom(request) => custom.serve(&mut stream, request, payload),
            Request::Warm(request) => (warm::serve(stream.device(), &request))
                .map(|()| Answer::default())
                .map_err(Into::into),
        };
        match result {
            Ok(mut answer) => {
                let payload = std::mem::take(&mut answer.payload);
                reply(&Reply::Done(Ok(answer)), &payload);
            }
            Err(failure) if stream.upload(&[0f32]).is_err() => {
                reply(&Reply::Poisoned(failure), &[])
            }
            Err(failure) => reply(&Reply::Done(Err(failure)), &[]),
        }
    }
    leave()
}

fn open(device_index: &str) -> Result<Stream> {
    let ids = DeviceId::all()?;
    let id = device_index
        .parse()
        .ok()
        .and_then(|index: usize| ids.get(index).copied());
    let id = id.ok_or_else(|| {
        Error::new(
            ErrorKind::NoDevice,
            format!("{WORKER_VARIABLE} names no device"),
        )
    })?;
    Device::assemble(Context::new(id)?, id.info()?).stream()
}
