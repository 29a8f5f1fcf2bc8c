//! `ClearCache` and `FillCache`.
#![allow(non_snake_case)]

use weftblas::{Device, RawHandle, internals};
use weftblas_cl::{Context, DeviceId};

use crate::enums::StatusCode;
use crate::queues;
use crate::status::{Result, guard};

#[unsafe(no_mangle)]
extern "C" fn CLBlastClearCache() -> StatusCode {
    guard("CLBlastClearCache", || {
        queues::release_all();
        Ok(())
    })
}

#[cfg(not(windows))]
#[unsafe(export_name = "_ZN7clblast10ClearCacheEv")]
extern "C" fn ClearCache() -> StatusCode {
    CLBlastClearCache()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CLBlastFillCache(device: RawHandle) -> StatusCode {
    guard("CLBlastFillCache", || {
        // SAFETY: the header asks the caller for a live handle, or a null one.
        let context = Context::new(unsafe { DeviceId::from_raw(device) }?)?;
        // SAFETY: the context is live.
        build_common_kernels(&unsafe { Device::from_raw(context.as_raw(), device) }?)
    })
}

#[cfg(not(windows))]
#[unsafe(export_name = "_ZN7clblast9FillCacheEP13_cl_device_id")]
unsafe extern "C" fn FillCache(device: RawHandle) -> StatusCode {
    // SAFETY: both headers ask the same of the caller.
    unsafe { CLBlastFillCache(device) }
}

/// Kernels depend on shapes and alignment too, so no list could hold them all.
fn build_common_kernels(device: &Device) -> Result {
    const ORDER: usize = 1024;
    let mut stream = device.stream()?;
    let (input, output) = (
        stream.zeros::<f32>(ORDER * ORDER)?,
        stream.zeros::<f32>(ORDER * ORDER)?,
    );
    let (a, c) = (
        input.col_major(ORDER, ORDER)?,
        output.col_major_mut(ORDER, ORDER)?,
    );
    internals::control(&mut stream).build_only = true;
    for left in [a, a.transpose()] {
        stream.gemv(1.0, left, a.col(0)?, 0.0, c.col(0)?)?;
        for right in [a, a.transpose()] {
            stream.gemm(1.0, left, right, 0.0, c)?;
        }
    }
    stream.axpy(1.0, input.vector(), output.vector_mut())?;
    stream
        .dot(input.vector(), input.vector())
        .store(output.vector_mut().subvector(0..1)?)?;
    Ok(stream.finish()?)
}
