//! Reducers in each scope, running sums, selections and loops, against plain loops and big integers.

mod cases;
mod fuzz;
mod groups;
mod language;
mod loops;
mod naive;
mod programs;
mod rows;
mod running;
mod scopes;
mod selections;
mod streams;

use selp::prelude::*;
use selp::stream::{self, Kept, Stream};
use selp::{Array, DType, Pass, Result, Value};

/// A formula's shape and elements, with `None` for nodata.
type Found = (Vec<usize>, Vec<Option<Value>>);

/// Arrays that the formula's values and its nodata can be stored in, and those two as formulas.
fn stored<'a>(expr: &Expr<'a>) -> Result<[Expr<'a>; 2]> {
    let dtype = if expr.dtype() == DType::Bool { DType::U8 } else { expr.dtype() };
    Ok([
        expr.encode(dtype, dtype.is_integer().then_some(0.into()))?.values,
        expr.is_nodata().into_any(),
    ])
}

fn elements(dtypes: [DType; 2], shape: &[usize], bytes: [Vec<u8>; 2]) -> Result<Found> {
    let mut values = Device::cpu().zeros_of(dtypes[0], &[bytes[1].len()])?;
    values.view_mut().copy_from_bytes(&bytes[0])?;
    let element =
        |(nth, &is_nodata): (usize, &u8)| (is_nodata == 0).then(|| values.get(&[nth])).transpose();
    Ok((shape.into(), bytes[1].iter().enumerate().map(element).collect::<Result<_>>()?))
}

fn bytes_of(array: &Array) -> Result<Vec<u8>> {
    let mut bytes = vec![0; array.len() * array.dtype().size()];
    array.download_bytes(&mut bytes).map(|()| bytes)
}

fn evaluated(device: &Device, expr: &Expr<'_>) -> Result<Found> {
    let ([values, nodata], shape) = (stored(expr)?, expr.shape()?);
    let (mut first, mut second) =
        (device.zeros_of(values.dtype(), shape)?, device.zeros_of(DType::Bool, shape)?);
    Pass::new().store(&values, &mut first).store(&nodata, &mut second).run()?;
    elements([values.dtype(), DType::Bool], shape, [bytes_of(&first)?, bytes_of(&second)?])
}

/// The same from a stream, whose inputs are readers of these arrays. It keeps up to `kept` bytes.
fn streamed(
    device: &Device,
    expr: &Expr<'_>,
    inputs: &[&Array],
    piece_len: usize,
    kept: usize,
) -> Result<Found> {
    let (formulas, shape, mut kept) = (stored(expr)?, expr.shape()?, Kept::new(kept));
    let (dtypes, mut found) = ([formulas[0].dtype(), DType::Bool], [Vec::new(), Vec::new()]);
    let mut stream = formulas.iter().fold(Stream::shaped(device, shape), Stream::holding);
    for (nth, input) in inputs.iter().enumerate() {
        // This gives it its shape, even if the formula does not name it.
        stream = stream.holding(
            stream::input(nth, input.dtype(), input.shape()).is_nodata().at(-1).is_nodata(),
        );
        let (bytes, size) = (bytes_of(input)?, input.dtype().size());
        stream = stream.reader(&[input.dtype()], move |range, buffers| {
            buffers[0].copy_from_slice(&bytes[range.start * size..range.end * size]);
            Ok(())
        });
    }
    let stream = stream.piece_len(piece_len).keeping(&mut kept).writer(&dtypes, |_, parts| {
        found.iter_mut().zip(parts).for_each(|(all, part)| all.extend_from_slice(part));
        Ok(())
    });
    stream.run(|piece| {
        let parts = [piece.cut(&formulas[0])?, piece.cut(&formulas[1])?];
        parts
            .into_iter()
            .zip(piece.outputs)
            .fold(Pass::new(), |pass, (part, output)| pass.store(part, output))
            .run()
            .map(drop)
    })?;
    elements(dtypes, shape, found)
}

/// As text, in which all NaNs are equal and the zeros differ.
#[track_caller]
fn assert_same(found: &Found, expected: &Found, what: impl std::fmt::Display) {
    assert_eq!(found.0, expected.0, "{what}");
    for (nth, (found, expected)) in found.1.iter().zip(&expected.1).enumerate() {
        let is_same = found == expected && *found != Some(Value::Real(0.0))
            || format!("{found:?}") == format!("{expected:?}");
        assert!(is_same, "element {nth} is {found:?}, not {expected:?}: {what}");
    }
}
