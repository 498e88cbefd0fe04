//! A traced function: its steps, each of which makes one expression of earlier ones.

use pyo3::prelude::*;
use selp::embedding::{self, Together};
use selp::reduce::Reductions;
use selp::{Edge, Expr, Indexing, Value};

use crate::values::{Number, Outcome, dtype_named, raise};

/// Its kind, a word such as a type, the places of its operands, whole numbers, and one more number.
#[derive(FromPyObject)]
pub struct Step(String, String, Vec<usize>, Vec<isize>, Number);

/// `values` are the inputs, and then get the value of each step.
pub fn build(steps: &[Step], values: &mut Vec<Expr<'static>>) -> Outcome {
    for Step(kind, word, operands, numbers, Number(number)) in steps {
        let operands =
            smallvec::SmallVec::<[_; 3]>::from_iter(operands.iter().map(|&place| &values[place]));
        let probability = if let Value::Real(real) = *number { real } else { 0.0 };
        let value = match (kind.as_str(), &operands[..], &numbers[..]) {
            ("apply", ..) => embedding::apply(word, &operands)?,
            ("number", ..) => embedding::number(*number, dtype_named(word)?)?,
            ("cast", [x], _) => embedding::cast(x, dtype_named(word)?)?,
            ("power", [x], &[exponent]) => embedding::powi(x, exponent as i32)?,
            ("only_where", [x, condition], _) => {
                x.only_where((*condition).clone().into_typed::<bool>()?)
            }
            ("slice", [x], &[axis, start, end, step]) => {
                x.slice_axis(axis, start as usize..end as usize, step)
            }
            ("index", [x], &[axis, index]) => x.index_axis(axis, index as usize),
            ("new_axis", [x], &[axis]) => x.insert_axis(axis),
            ("permute", [x], axes) => x.permute(axes),
            ("broadcast", [x], shape) => {
                x.broadcast_to(&Vec::from_iter(shape.iter().map(|&len| len as usize)))
            }
            ("roll", [x], offsets) => x.neighbor(offsets, Edge::Wrap),
            ("stack", ..) => embedding::stack(&operands)?,
            ("cumsum", [x], axis) => embedding::cumsum(x, axis.first().copied()),
            ("reduce", [x], axes) => embedding::reduce(x, word, probability, Together::Axes(axes))?,
            ("reduce", [x, labels], &[count]) => {
                embedding::reduce(x, word, probability, Together::Labels(labels, count as usize))?
            }
            _ => raise!(PyValueError, "`{kind}` is a step of another release of selp"),
        };
        drop(operands);
        values.push(value);
    }
    Ok(())
}
