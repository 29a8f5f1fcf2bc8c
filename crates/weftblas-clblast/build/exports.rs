//! The Rust that the library includes.

use crate::argument::{EVENT, Parameter, Type};
use crate::mangle;
use crate::table::{Enum, Precision, Routine};

pub fn enums(enums: &[Enum]) -> String {
    let declare = |Enum { name, values }: &Enum| {
        let values: String = values
            .iter()
            .map(|(name, number)| format!("{name} = {number}, "))
            .collect();
        // OpenCL's own codes pass through, so the statuses are an open set.
        let form = if *name == "StatusCode" {
            "statuses"
        } else {
            "enumeration"
        };
        format!("{form}! {{ {name}: {values}}}\n")
    };
    enums.iter().map(declare).collect()
}

pub fn routines(routines: &[Routine]) -> String {
    let each = routines.iter().flat_map(|routine| {
        routine
            .precisions
            .iter()
            .map(|precision| exports(routine, precision))
    });
    each.collect()
}

/// One C function, and the C++ instance that calls it. Windows names C++ symbols in another way.
fn exports(routine: &Routine, precision: &Precision) -> String {
    let (name, element, function) = (
        routine.c_name(precision),
        precision.element.rust,
        routine.function,
    );
    let declare = |parameter: &Parameter| {
        format!(
            "{}: {}, ",
            parameter.name,
            rust_type(parameter.kind, precision)
        )
    };
    let declared: String = routine.parameters().map(declare).collect();
    let passed: String = routine
        .parameters()
        .map(|parameter| format!("{}, ", parameter.name))
        .collect();
    let arguments = || routine.arguments.iter();
    // From the back, because CLBlast reports an empty batch before an empty matrix.
    let checks: String = arguments()
        .rev()
        .filter_map(|argument| argument.check.clone())
        .collect();
    let values: Vec<_> = arguments()
        .filter_map(|argument| argument.value.clone())
        .collect();
    let values = values.join(", ");
    let event = if routine.takes(EVENT) {
        "event"
    } else {
        "std::ptr::null_mut()"
    };

    let mut text = format!(
        "#[unsafe(no_mangle)]
        unsafe extern \"C\" fn {name}({declared}) -> StatusCode {{
            type T = {element};
            // SAFETY: the header asks the caller for live handles and valid pointers, or null ones.
            unsafe {{
                raw::call(\"{name}\", T::DTYPE, queue, {event}, &|stream| {{
                    {checks}
                    {function}({values}, stream)
                }})
            }}
        }}\n"
    );
    if let Some(template) = routine.cpp_name {
        let types: Vec<_> = routine
            .parameters()
            .map(|parameter| routine.cpp_type(parameter))
            .collect();
        let symbol = mangle::instance(template, &routine.template_arguments(precision), &types);
        text += &format!(
            "#[cfg(not(windows))]
            #[unsafe(export_name = \"{symbol}\")]
            unsafe extern \"C\" fn {name}Instance({declared}) -> StatusCode {{
                // SAFETY: both headers ask the same of the caller.
                unsafe {{ {name}({passed}) }}
            }}\n"
        );
    }
    text
}

fn rust_type(kind: Type, precision: &Precision) -> String {
    match kind {
        Type::Plain { rust, .. } => rust.into(),
        Type::Enum(_) => "i32".into(),
        Type::Factor => precision.element.rust.into(),
        Type::RealFactor => precision.real.rust.into(),
        Type::Factors => format!("*const {}", precision.element.rust),
        Type::SizeResult => "*mut usize".into(),
    }
}
