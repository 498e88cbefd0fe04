//! What selp's own command line and bindings need beyond the public API. Any release may change it.
//!
//! Its types are known only at run time, so these functions check what the typed API's bounds do.

use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::reduce::{self, Reducer, Scope};
use crate::graph::{Domain, Node, Shaped, Term, whole_power};
use crate::reduce::QuantileMethod;
use crate::stream::Stream;
use crate::value::Raw;
use crate::{DType, Error, Expr, Result, Value, View, ViewMut};

pub use crate::interrupt::{check_interrupt, interruptible};
pub use crate::language::bindings::fits_f32;
pub use crate::language::origins::{Origin, Origins, origins};
pub use crate::stream::chunks::{Along, Chunk, Chunks};

/// The element type with DLPack's code and so many bits.
pub fn dlpack_dtype(code: u8, bits: u8) -> Option<DType> {
    use DType::*;
    let types: &[DType] = match code {
        0 => &[I8, I16, I32, I64],
        1 => &[U8, U16, U32, U64],
        2 => &[F16, F32, F64],
        4 => &[BF16],
        5 => &[ComplexF32, ComplexF64],
        6 => &[Bool],
        _ => &[],
    };
    types.iter().copied().find(|dtype| 8 * dtype.size() == bits.into())
}

/// The shape that both stretch to, as in NumPy, however many elements it has.
pub fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    crate::graph::stretched(a, b)
}

/// Gives `x()`, `y()`, `xres()` and `yres()` a transform, in GDAL's order.
pub fn georeferenced(
    mut bindings: crate::Bindings<'_>,
    transform: Option<[f64; 6]>,
) -> crate::Bindings<'_> {
    bindings.transform = transform;
    bindings
}

/// A parameter of the kernel.
pub fn number(value: Value, dtype: DType) -> Result<Expr<'static>> {
    let Some(raw) = Raw::from_value(value, dtype) else {
        fail!(Overflow, "{dtype} cannot hold {value}")
    };
    Ok(Expr::new(Node::scalar(raw).into(), Ok(Domain::default())))
}

/// The table's operation of this name, or `fill`.
pub fn apply<'a>(name: &str, operands: &[&Expr<'a>]) -> Result<Expr<'a>> {
    let terms = Vec::from_iter(operands.iter().map(|operand| &operand.term));
    let types = Vec::from_iter(terms.iter().map(|term| term.dtype()));
    let mut operations =
        table::ALL.iter().filter(|row| row.name == name).flat_map(|row| row.operations);
    let term = match (name, operations.find(|operation| operation.operands == types), &terms[..]) {
        ("fill", _, [x, filler]) if types[0] == types[1] => x.fill(filler),
        ("select", Some(_), [condition, a, b]) => condition.select(a, b),
        (_, Some(operation), _) => Term::run(operation, &terms),
        _ => fail!(
            Type,
            "selp has no `{name}` of {}",
            Vec::from_iter(types.iter().map(|own| own.name())).join(" and ")
        ),
    };
    let mut domain = Domain::default();
    operands.iter().try_for_each(|operand| domain.include(operand.domain()?))?;
    Ok(Expr::new(term, Ok(domain)))
}

/// As [`Formula::cast`](crate::Formula::cast).
pub fn cast<'a>(x: &Expr<'a>, dtype: DType) -> Result<Expr<'a>> {
    if x.dtype().is_complex() && !dtype.is_complex() && dtype != DType::Bool {
        fail!(Type, "a complex value cannot be cast to {dtype}");
    }
    Ok(x.with_term(if x.dtype() == dtype { x.term.clone() } else { x.term.widened().cast(dtype) }))
}

/// As [`Operations::powi`](crate::Operations::powi).
pub fn powi<'a>(x: &Expr<'a>, exponent: i32) -> Result<Expr<'a>> {
    if table::mul.get(x.dtype()).is_none() {
        fail!(Type, "selp has no `powi` of {}", x.dtype());
    }
    Ok(x.with_term(x.term.with_value(whole_power(&x.term.value, exponent))))
}

/// As [`stack`](crate::stack).
pub fn stack<'a>(parts: &[&Expr<'a>]) -> Result<Expr<'a>> {
    let Some(first) =
        parts.first().filter(|first| parts.iter().all(|part| part.dtype() == first.dtype()))
    else {
        fail!(Type, "a stack needs parts of one type");
    };
    let shaped = parts.iter().map(|part| part.shaped()).collect::<Result<Vec<_>>>()?;
    Ok(parts
        .iter()
        .copied()
        .fold((*first).clone(), Expr::beside)
        .reshaped(|_| Shaped::stack(&shaped)))
}

/// As [`Scopes::cumsum_axis`](crate::reduce::Scopes::cumsum_axis), or in row-major order.
pub fn cumsum<'a>(x: &Expr<'a>, axis: Option<isize>) -> Expr<'a> {
    x.clone().reshaped(|x| reduce::cumsum(&x, axis))
}

/// Which elements are reduced together.
pub enum Together<'s, 'a> {
    /// Those along these axes, which are dropped.
    Axes(&'s [isize]),
    /// Those with the same label, of so many.
    Labels(&'s Expr<'a>, usize),
}

/// The language's reducer of this name. `lower` and `higher` are quantiles too, at `probability`.
pub fn reduce<'a>(
    x: &Expr<'a>,
    name: &str,
    probability: f64,
    together: Together<'_, 'a>,
) -> Result<Expr<'a>> {
    let reducer: Reducer = match (name, crate::language::reducer_of(name, 1)) {
        ("quantile", _) => Reducer::Quantile(probability, None),
        ("lower", _) => Reducer::Quantile(probability, Some(QuantileMethod::Lower)),
        ("higher", _) => Reducer::Quantile(probability, Some(QuantileMethod::Higher)),
        (_, Some(reducer)) => reducer,
        _ => fail!(Argument, "selp has no reducer `{name}`"),
    };
    let (x, scope) = match together {
        Together::Axes(axes) => {
            (x.clone(), Scope::Axes { axes: Some(axes.into()), keeps_axes: false })
        }
        Together::Labels(labels, count) => {
            (x.clone().beside(labels), Scope::Labels(labels.shaped()?, count))
        }
    };
    Ok(x.reshaped(|x| reduce::reduce(&x, reducer, &scope, DType::F64)))
}

/// Runs the stages of all these formulas once, so that formulas of different shapes share them.
pub fn share_stages(device: &crate::Device, formulas: &mut [&mut Expr<'_>]) -> Result<()> {
    let roots = Vec::from_iter(formulas.iter().flat_map(|formula| formula.term.nodes()).cloned());
    let mut place = Domain::on(device);
    formulas.iter().try_for_each(|formula| place.include_place(formula.domain()?))?;
    let ready = crate::stage::resolve(&place, roots.iter())?;
    formulas
        .iter_mut()
        .flat_map(|formula| &mut formula.domain)
        .try_for_each(|domain| domain.include_place(&ready))
}

/// Gives a stream these inputs and outputs, which are on the CPU.
pub fn with_views<'a>(
    stream: Stream<'a>,
    inputs: &[View<'a>],
    outputs: Vec<ViewMut<'a>>,
) -> Result<Stream<'a, Error>> {
    if inputs
        .iter()
        .map(|view| view.device())
        .chain(outputs.iter().map(|view| view.device()))
        .any(crate::Device::is_gpu)
    {
        fail!(Argument, "a stream's arrays are on the host");
    }
    Ok(stream.with_views(inputs, outputs))
}
