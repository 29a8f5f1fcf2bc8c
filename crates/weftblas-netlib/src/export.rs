//! Turns a row of the table into a Fortran and a CBLAS symbol for each of its types.

/// `export!("gemv" for all, layout (arguments) -> Result { body })`.
///
/// The types are `all`, `real`, `complex`, or a list of prefixes with theirs. In the rest of the
/// row, `T` is the type and `R` its real part. `layout` names the first argument of CBLAS, which
/// Fortran lacks; `[m, n, k]` after the arguments marks a routine that a device may win, with the
/// extents of the product that it amounts to. A row that starts with `fortran` or `cblas` has
/// that symbol only.
macro_rules! export {
    ($($only:ident)? $stem:literal for all, $($row:tt)*) => {
        export!($($only)? $stem for real, $($row)*);
        export!($($only)? $stem for complex, $($row)*);
    };
    ($($only:ident)? $stem:literal for real, $($row:tt)*) => {
        export!($($only)? $stem for ["s" f32, "d" f64], $($row)*);
    };
    ($($only:ident)? $stem:literal for complex, $($row:tt)*) => {
        export!($($only)? $stem for ["c" Complex32, "z" Complex64], $($row)*);
    };
    ($($only:ident)? $stem:literal for [], $($row:tt)*) => {};
    ($($only:ident)? $stem:literal for [$prefix:literal $type:ty $(, $($others:tt)*)?], $($row:tt)*) => {
        #[allow(dead_code, unused_unsafe, unused_variables, clippy::unused_unit)]
        const _: () = {
            type T = $type;
            type R = <T as weftblas::Scalar>::Real;
            export!(@symbols [$($only)?] concat!($prefix, $stem), $($row)*);
        };
        export!($($only)? $stem for [$($($others)*)?], $($row)*);
    };

    (@symbols [fortran] $name:expr, $($row:tt)*) => {
        export!(@fortran $name, $($row)*);
    };
    (@symbols [cblas] $name:expr, $($row:tt)*) => {
        export!(@cblas $name, $($row)*);
    };
    (@symbols [] $name:expr, $($row:tt)*) => {
        export!(@fortran $name, $($row)*);
        export!(@cblas $name, $($row)*);
    };

    (@fortran $name:expr, $($layout:ident)? ($($argument:ident: $kind:ty),*) $([$($extents:tt)*])?
        $(-> $result:ty)? $body:block
    ) => {
        static FORTRAN: Symbol = Symbol::new(concat!($name, "_\0"), &[$(stringify!($argument)),*]);

        #[allow(clippy::too_many_arguments)]
        unsafe fn offload($($argument: Address),*) -> Outcome<export!(@result $($result)?)> {
            $(let $layout = Layout::ColMajor;)?
            // SAFETY: the program keeps BLAS's contract.
            unsafe {
                $(let $argument = <$kind>::from_fortran($argument, stringify!($argument))?;)*
                $body
            }
        }

        #[allow(clippy::too_many_arguments)]
        #[inline(always)]
        unsafe fn forward(next: Found, $($argument: Address),*) $(-> $result)? {
            // Lengths for up to four letters follow the arguments; a routine ignores any more.
            type Next = unsafe extern "C-unwind" fn($(export!(@address $argument),)* usize, usize, usize, usize) $(-> $result)?;
            // SAFETY: it is the same routine of another BLAS.
            unsafe { std::mem::transmute::<Found, Next>(next)($($argument,)* 1, 1, 1, 1) }
        }

        export!(@offloadable ($($argument),*) $([$($extents)*])?);

        #[unsafe(export_name = concat!($name, "_"))]
        unsafe extern "C-unwind" fn fortran($($argument: Address),*) $(-> $result)? {
            // SAFETY: the program keeps BLAS's contract.
            unsafe {
                let work = export!(@work from_fortran ($($argument: $kind),*) $([$($extents)*])?);
                FORTRAN.call(work, move |next| forward(next, $($argument),*), move || offload($($argument),*))
            }
        }
    };

    (@cblas $name:expr, $($layout:ident)? ($($argument:ident: $kind:ty),*) $([$($extents:tt)*])?
        $(-> $result:ty)? $body:block
    ) => {
        #[unsafe(export_name = concat!("cblas_", $name))]
        unsafe extern "C-unwind" fn cblas(
            $($layout: std::ffi::c_int,)? $($argument: <$kind as Argument>::C),*
        ) $(-> $result)? {
            static CBLAS: Symbol = Symbol::new(
                concat!("cblas_", $name, "\0"),
                &[$(stringify!($layout),)? $(stringify!($argument)),*],
            );
            type Next = unsafe extern "C-unwind" fn($(export!(@int $layout),)? $(<$kind as Argument>::C),*) $(-> $result)?;
            // SAFETY: the program keeps BLAS's contract, and `next` is the same routine of another.
            unsafe {
                let work = export!(@work from_c ($($argument: $kind),*) $([$($extents)*])?);
                let forward = move |next| std::mem::transmute::<Found, Next>(next)($($layout,)? $($argument),*);
                CBLAS.call(work, forward, move || {
                    $(let $layout = Layout::from_c($layout, stringify!($layout))?;)?
                    $(let $argument = <$kind>::from_c($argument, stringify!($argument))?;)*
                    $body
                })
            }
        }
    };

    (@offloadable $arguments:tt) => {};
    (@offloadable ($($argument:ident),*) $extents:tt) => {
        static OFFLOADABLE: Offloadable = Offloadable::new(&FORTRAN, <T as weftblas::Scalar>::DTYPE, |next, arguments| {
            let &[$($argument),*] = arguments else { unreachable!() };
            // SAFETY: the measurement passes a legal call.
            unsafe {
                match next {
                    Some(next) => forward(next, $($argument),*),
                    None => offload($($argument),*)?,
                }
            }
            Ok(())
        });
    };

    (@work $decode:ident $arguments:tt) => { None };
    (@work $decode:ident ($($argument:ident: $kind:ty),*) $extents:tt) => {
        'work: {
            $(let Ok($argument) = <$kind>::$decode($argument, "") else { break 'work None };)*
            OFFLOADABLE.work($extents)
        }
    };

    (@result) => { () };
    (@result $result:ty) => { $result };
    (@address $argument:ident) => { Address };
    (@int $argument:ident) => { std::ffi::c_int };
}
pub(crate) use export;
