//! Turns a row of the table into a [`Routine`](crate::routine::Routine) for each of its types, and
//! exports that under each of its names.

/// `export!("gemv" for all, layout (arguments) -> Result { body })`.
///
/// The types are `all`, `real`, `complex`, or a list of prefixes with theirs. In the rest of the
/// row, `T` is the type and `R` its real part. `layout` names the first argument of CBLAS, which
/// Fortran lacks. `[m, n, k]` after the arguments marks a routine that a device may win, with the
/// extents of the product that it amounts to; in `[m, n, k; lwork]`, the last may make the call a
/// query. A row that starts with `fortran` or `cblas` has those names only.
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
        #[allow(dead_code, unused_unsafe, unused_variables)]
        const _: () = {
            use $crate::argument::{Answer, Argument, Arguments, Convention, Width};
            use $crate::routine::{Listed, Routine, Spelling};
            use $crate::{chain::Chain, failure::Outcome, frame::Frame};

            type T = $type;
            type R = <T as weftblas::Scalar>::Real;
            export!(@routine $prefix $stem, $($row)*);
            export!(@names [$($only)?] concat!($prefix, $stem));
            inventory::submit!(Listed(&ROUTINE));
        };
        export!($($only)? $stem for [$($($others)*)?], $($row)*);
    };

    (@routine $prefix:literal $stem:literal, $($layout:ident)? ($($argument:ident: $kind:ty),*)
        $([$($extents:tt)*])? $(-> $result:ty)? $body:block
    ) => {
        unsafe fn run(frame: &mut Frame, convention: Convention, width: Width) -> Outcome {
            let from = &mut Arguments::new(frame, convention, width);
            // SAFETY: the program keeps the routine's contract.
            let result: Outcome$(<$result>)? = unsafe {
                $(let $layout = from.layout()?;)?
                $(let $argument = <$kind>::take(from, stringify!($argument))?;)*
                $body
            };
            result.map(|result| result.leave_in(frame))
        }

        static ROUTINE: Routine = Routine {
            name: concat!($prefix, $stem),
            stem: $stem,
            dtype: <T as weftblas::Scalar>::DTYPE,
            arguments: &[$(stringify!($argument)),*],
            has_layout: !stringify!($($layout)?).is_empty(),
            reals: 0 $(+ <$kind>::IS_REAL as usize)*,
            run,
            extents: export!(@extents [$($layout)?] ($($argument: $kind),*) $([$($extents)*])?),
            routes: [const { Chain::new() }; Spelling::COUNT],
            contests: Chain::new(),
        };
    };

    (@extents $layout:tt $arguments:tt) => { None };
    (@extents [$($layout:ident)?] ($($argument:ident: $kind:ty),*) [$($extent:expr),* $(; $lwork:ident)?]) => {
        // SAFETY: the program keeps the routine's contract.
        Some(|frame, convention, width| unsafe {
            let from = &mut Arguments::new(frame, convention, width);
            $(let $layout = from.layout().ok()?;)?
            $(let $argument = <$kind>::take(from, "").ok()?;)*
            Some([$($extent.value),*])$(.filter(|_| !$lwork.is_query()))?
        })
    };

    (@names [] $name:expr) => {
        export!(@names [fortran] $name);
        export!(@names [cblas] $name);
    };
    (@names [fortran] $name:expr) => { export!(@spellings 0, concat!($name, "_")); };
    (@names [cblas] $name:expr) => { export!(@spellings Spelling::CBLAS, concat!("cblas_", $name)); };
    (@spellings $marks:expr, $name:expr) => {
        export!(@symbol $marks, $name);
        export!(@symbol $marks | Spelling::WIDE, concat!($name, "64_"));
        export!(@symbol $marks | Spelling::WHEEL, concat!("scipy_", $name));
        export!(@symbol $marks | Spelling::WHEEL | Spelling::WIDE, concat!("scipy_", $name, "64_"));
    };
    (@symbol $spelling:expr, $name:expr) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn symbol() {
                $crate::frame::stub!($crate::route::enter, ROUTINE, $spelling)
            }
        };
    };
}
pub(crate) use export;
