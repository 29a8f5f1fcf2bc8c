//! Element-wise operations: NumPy's rules for shapes, types and Python's numbers.

use std::borrow::Cow;
use std::cmp::Reverse;

use numpy::PyUntypedArray;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyTuple, PyType};
use weftblas::array::{Constant, ElementType, Input, Operation};
use weftblas::internals::Encoding;
use weftblas::{DType, with_scalar};

use crate::argument::{Object, python};
use crate::array::Array;
use crate::call::Operand;
use crate::device::Engine;
use crate::error::{Failure, Result};
use crate::layout::{Layout, List, common_shape, shown};
use crate::number::rounded;

pub enum Value<'a> {
    Array(Operand<'a>),
    Constant(Constant),
}

impl Value<'_> {
    fn array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            Self::Constant(_) => None,
        }
    }

    fn element(&self) -> ElementType {
        match self {
            Self::Array(array) => array.element(),
            Self::Constant(constant) => constant.element_type(),
        }
    }
}

/// The library refuses a type with `InvalidArgument`, where Python has `TypeError`.
pub fn type_error(error: weftblas::Error) -> Failure {
    let message = error.to_string();
    Failure::of_type(
        message
            .split_once("`: ")
            .map_or(&*message, |(_, cause)| cause),
    )
}

/// float64, where the device has it.
pub fn default_float(on: &Bound<'_, Engine>) -> DType {
    if on.get().device.info().has_f64 {
        DType::F64
    } else {
        DType::F32
    }
}

fn is_number(object: &Object<'_>) -> bool {
    object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyComplex>()
}

fn is_operand(object: &Object<'_>) -> bool {
    Array::of_any_type(object).is_some() || is_number(object)
}

/// A number, in the type of the arrays `beside` it unless it is of a higher kind.
///
/// With `may_widen`, the result is not of that type, so a whole number need not fit it.
fn constant(
    on: &Bound<'_, Engine>,
    number: &Object<'_>,
    beside: ElementType,
    may_widen: bool,
) -> Result<Constant> {
    if let Ok(truth) = number.cast::<PyBool>() {
        return Ok(Constant::whole(ElementType::Bool, truth.is_true().into()));
    }
    if beside.scalar().is_none() && number.is_instance_of::<PyInt>() {
        let own = if beside.is_integer() {
            beside
        } else {
            ElementType::I64
        };
        let value = number.extract().unwrap_or(i128::MAX);
        let fits = |element: &ElementType| {
            (element.whole_range()[0]..=element.whole_range()[1]).contains(&value)
        };
        let element = [own, if may_widen { ElementType::I64 } else { own }]
            .into_iter()
            .find(fits);
        let refuse = || {
            PyOverflowError::new_err(format!(
                "Python integer {number} is out of bounds for {own}"
            ))
        };
        return Ok(Constant::whole(element.ok_or_else(refuse)?, value));
    }
    let mut element: ElementType = beside.scalar().unwrap_or_else(|| default_float(on)).into();
    if number.is_instance_of::<PyComplex>() {
        element = element.promote(DType::C32.into()).unwrap_or(element);
    }
    with_scalar!(element.floating(), T => Ok(rounded::<T>("value", number.extract()?)?.into()))
}

/// One operation, with its operands on the device.
struct Expression<'a, 'py> {
    on: &'a Bound<'py, Engine>,
    operation: Operation,
    values: List<Value<'a>>,
    shape: List<usize>,
    result: ElementType,
}

impl<'a, 'py> Expression<'a, 'py> {
    /// Each operand is a device array or one of Python's numbers.
    fn new(
        on: &'a Bound<'py, Engine>,
        mut operation: Operation,
        mut operands: &[&'a Object<'py>],
    ) -> Result<Self> {
        use Operation::{
            Divide, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Pow, Square,
        };
        let arrays = || {
            operands
                .iter()
                .filter_map(|operand| Array::of_any_type(operand))
        };
        let beside = arrays().fold(ElementType::Bool, |common, array| {
            common.promote(array.element()).unwrap_or(common)
        });
        let shape = arrays().try_fold(List::new(), |shape, array| {
            common_shape(&shape, array.shape())
        });
        let shape = shape.ok_or_else(|| {
            let shapes = Vec::from_iter(arrays().map(|array| shown(array.shape()))).join(" ");
            Failure::of_value(format!(
                "operands could not be broadcast together with shapes {shapes}"
            ))
        })?;
        if let (Pow, [_, exponent]) = (operation, operands)
            && is_number(exponent)
            && beside != ElementType::Bool
        {
            let is_whole = exponent.is_instance_of::<PyInt>();
            if is_whole && beside.is_integer() && exponent.lt(0)? {
                return Err(Failure::of_value(
                    "integers to negative integer powers are not allowed",
                ));
            }
            if (is_whole || beside.scalar().is_some())
                && !exponent.is_instance_of::<PyComplex>()
                && exponent.eq(2)?
            {
                (operation, operands) = (Square, &operands[..1]);
            }
        }
        let may_widen = matches!(
            operation,
            Divide | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual
        );
        let mut values = List::new();
        for operand in operands {
            values.push(match Array::of_any_type(operand) {
                Some(array) => Value::Array(array.readable()),
                None => Value::Constant(constant(on, operand, beside, may_widen)?),
            });
        }
        let types = |values: &[Value<'_>]| List::from_iter(values.iter().map(Value::element));
        let mut result = operation.result_type(&types(&values)).map_err(type_error)?;
        // Without doubles, floats stand in for integers where those meet floating-point numbers.
        if default_float(on) == DType::F32
            && types(&values)
                .iter()
                .chain([&result])
                .any(|own| own.scalar().is_some())
        {
            let is_quotient = matches!(operation, Divide | Operation::Reciprocal);
            let is_whole =
                |own: ElementType| own.is_integer() || (is_quotient && own == ElementType::Bool);
            for value in values.iter_mut().filter(|value| is_whole(value.element())) {
                let floats = Array::new(
                    on,
                    value.array().map_or(&[], Array::shape),
                    DType::F32,
                    false,
                )?;
                apply_into(on, Operation::Copy, std::slice::from_ref(value), &floats)?;
                *value = Value::Array(Cow::Owned(floats));
            }
            result = operation.result_type(&types(&values)).map_err(type_error)?;
        }
        Ok(Self {
            on,
            operation,
            values,
            shape,
            result,
        })
    }

    /// As in NumPy, the result's axes lie in memory as those of its first whole operand do.
    fn evaluate(&self) -> Result<Array> {
        let mut out = Array::new(self.on, &self.shape, self.result, false)?;
        let is_whole = |array: &&Array| {
            let moves = |(&extent, &stride): (&usize, &isize)| extent == 1 || stride != 0;
            array.shape() == &self.shape[..]
                && array.shape().iter().zip(&array.layout.strides).all(moves)
        };
        if let Some(model) = self.values.iter().filter_map(Value::array).find(is_whole) {
            follow(&mut out.layout, &model.layout);
        }
        apply_into(self.on, self.operation, &self.values, &out).map(|()| out)
    }

    /// NumPy's rule: the result may be rounded to `out`'s type, but not lose its kind.
    fn store(&self, out: &Array) -> Result<()> {
        let kind = |element: ElementType| match element.encoding() {
            Encoding::Brain => Encoding::Floating as u8,
            encoding => encoding as u8,
        };
        if kind(self.result) > kind(out.element()) {
            return Err(Failure::of_type(format!(
                "the result is {}, which an array of {} cannot take in place",
                self.result,
                out.element()
            )));
        }
        if out.shape() != &self.shape[..] {
            return Err(Failure::of_value(format!(
                "the result has the shape {}, which does not broadcast to the target's {}",
                shown(&self.shape),
                shown(out.shape())
            )));
        }
        apply_into(self.on, self.operation, &self.values, out)
    }
}

/// Reorders the strides of a dense layout as those of `model`.
fn follow(dense: &mut Layout, model: &Layout) {
    let mut order: List<usize> = (0..dense.shape.len())
        .filter(|&axis| dense.shape[axis] > 1)
        .collect();
    order.sort_by_key(|&axis| Reverse(model.strides[axis].abs()));
    let mut stride = 1;
    for &axis in order.iter().rev() {
        dense.strides[axis] = stride;
        stride *= dense.shape[axis] as isize;
    }
}

pub fn apply_into(
    on: &Bound<'_, Engine>,
    operation: Operation,
    values: &[Value<'_>],
    out: &Array,
) -> Result<()> {
    let reads: List<&Array> = values.iter().filter_map(Value::array).collect();
    on.get().run(on.py(), &reads, &[out], |stream| {
        let mut tensors = [None, None, None];
        for (tensor, value) in tensors.iter_mut().zip(values) {
            *tensor = value.array().map(Array::tensor).transpose()?;
        }
        let input = |(value, tensor)| match (value, Option::as_ref(tensor)) {
            (&Value::Constant(constant), _) => Some(Input::Constant(constant)),
            (_, tensor) => tensor.map(Input::Tensor),
        };
        let inputs: List<Input<'_>> = values.iter().zip(&tensors).filter_map(input).collect();
        Ok(stream.apply(operation, &inputs, &out.tensor()?)?)
    })
}

/// Gives `finish` the expression, once Python has converted the operands that need it.
fn with_expression<'py, R>(
    operation: Operation,
    operands: &[&Object<'py>],
    finish: &dyn Fn(&Expression<'_, 'py>) -> Result<R>,
) -> Result<R> {
    let (py, first) = (operands
        .iter()
        .find_map(|&own| Some((own.py(), Array::of_any_type(own)?))))
    .ok_or_else(|| {
        Failure::of_type(format!(
            "{} needs at least one device array",
            operation.name()
        ))
    })?;
    let on = first.storage.device.bind(py);
    if operands.iter().all(|operand| is_operand(operand)) {
        return finish(&Expression::new(on, operation, operands)?);
    }
    let convert = python(py, "_operands", "on_device")?;
    let converted = operands
        .iter()
        .map(|operand| convert.call1((operand, first.clone())));
    let converted = converted.collect::<PyResult<List<_>>>()?;
    finish(&Expression::new(
        on,
        operation,
        &List::from_iter(&converted),
    )?)
}

/// A new instance of `class`.
pub fn evaluate<'py>(
    class: &Bound<'py, PyType>,
    operation: Operation,
    operands: &[&Object<'py>],
) -> Result<Object<'py>> {
    with_expression(operation, operands, &|expression| expression.evaluate())?.into_instance(class)
}

/// An operator of `DeviceArray`. With a NumPy array the result is NumPy's, as that of `ndarray + x` is,
/// unless the device array is of a subclass.
pub fn binary<'py>(operation: Operation, a: &Object<'py>, b: &Object<'py>) -> Result<Object<'py>> {
    let (py, is_plain) = (a.py(), |own: &Object<'py>| {
        own.is_exact_instance_of::<Array>()
    });
    let (ours, other) = match Array::of_any_type(b) {
        Some(_) if is_plain(a) || Array::of_any_type(a).is_none() => (b, a),
        _ => (a, b),
    };
    let is_taken = is_operand(other)
        || match other.is_instance_of::<PyUntypedArray>() {
            true => !is_plain(ours),
            false => python(py, "_operands", "is_convertible")?
                .call1((other,))?
                .is_truthy()?,
        };
    match is_taken {
        true => evaluate(&ours.get_type(), operation, &[a, b]),
        false => Ok(py.NotImplemented().into_bound(py)),
    }
}

/// `target op= other`.
pub fn update<'py>(
    operation: Operation,
    target: &Bound<'py, Array>,
    other: &Object<'py>,
) -> Result<()> {
    with_expression(operation, &[target, other], &|expression| {
        expression.store(target.get())
    })
}

pub fn refuse_modulus(modulus: &Object<'_>) -> Result<()> {
    match modulus.is_none() {
        true => Ok(()),
        false => Err(Failure::of_type("`pow` of a device array takes no modulus")),
    }
}

fn named(name: &str) -> Result<Operation> {
    Operation::from_name(name)
        .ok_or_else(|| Failure::of_value(format!("there is no operation {name:?}")))
}

/// Each operation's name, and the number of its operands.
#[pyfunction]
pub fn operations() -> Vec<(&'static str, usize)> {
    Vec::from_iter(Operation::ALL.iter().map(|own| (own.name(), own.arity())))
}

#[pyfunction]
#[pyo3(signature = (class, name, *operands))]
pub fn apply<'py>(
    class: &Bound<'py, PyType>,
    name: &str,
    operands: &Bound<'py, PyTuple>,
) -> Result<Object<'py>> {
    let operands: List<_> = operands.iter().collect();
    evaluate(class, named(name)?, &List::from_iter(&operands))
}

#[pyfunction]
pub fn apply_in_place<'py>(
    name: &str,
    target: &Bound<'py, Array>,
    other: &Object<'py>,
) -> Result<()> {
    update(named(name)?, target, other)
}

/// `target[...] = source`, which is a number or a device array of any type.
#[pyfunction]
pub fn convert(target: &Array, source: &Object<'_>) -> Result<()> {
    let on = target.storage.device.bind(source.py());
    let value = match Array::of_any_type(source) {
        Some(array) => Value::Array(array.readable()),
        None => Value::Constant(constant(on, source, target.element(), false)?),
    };
    apply_into(on, Operation::Copy, &[value], target)
}

/// Gives each element of `target` its own position, counted row by row.
#[pyfunction]
pub fn positions(py: Python<'_>, target: &Array) -> Result<()> {
    target
        .storage
        .device
        .get()
        .run(py, &[], &[target], |stream| {
            Ok(stream.apply(Operation::Copy, &[Input::Position], &target.tensor()?)?)
        })
}
