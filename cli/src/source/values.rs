//! An input's values as a program sees them: with nodata, masks, the ends of its files, and scales.

use anyhow::Result;
use selp::DType;
use selp::embedding::{apply, cast, number};
use selp::prelude::*;

use super::feed::Stored;
use super::files::{Files, Input, Plane};
use super::window::Axis;
use crate::formats::Number;

/// `unscaled` is the type of values whose scale and offset are to be applied.
pub fn values(
    input: &Input,
    stored: Stored,
    files: &Files,
    unscaled: Option<DType>,
    device: &Device,
) -> Result<Expr<'static>> {
    let (Stored { mut values, mask }, planes) = (stored, &input.planes);
    let each = |dtype: DType, of: &dyn Fn(&Plane) -> Number| {
        for_each_band(device, dtype, &Vec::from_iter(planes.iter().map(of)))
    };
    let holds = |of: &dyn Fn(&Plane) -> bool| {
        Ok::<_, anyhow::Error>(
            each(DType::Bool, &|plane| Number::Integer(of(plane).into()))?.into_typed::<bool>()?,
        )
    };
    let mut valid = Vec::from_iter(mask);

    match planes[0].nodata {
        _ if planes.iter().all(|plane| plane.nodata.is_none()) => {}
        Some(first)
            if planes.iter().all(|plane| plane.nodata.is_some_and(|own| own.marks(first))) =>
        {
            values = values.with_nodata(first)
        }
        _ => {
            let test =
                |name, other: &Expr<'static>| apply(name, &[&values, other])?.into_typed::<bool>();
            let markers = each(input.dtype, &|plane| plane.nodata.unwrap_or(Number::Integer(0)))?;
            valid.push(test("ne", &markers)? | holds(&|plane| plane.nodata.is_none())?);
            valid.push(
                test("eq", &values)?
                    | holds(&|plane| !plane.nodata.is_some_and(|own| own.to_f64().is_nan()))?,
            );
        }
    }
    for nth in 0..2 {
        let axis = |plane: &Plane| files.open[plane.file].window.map(|window| window[nth]);
        if planes.iter().filter_map(axis).any(|axis| axis.inside() != (0..axis.len)) {
            let inside =
                |plane: &Plane| axis(plane).as_ref().map_or(0..usize::MAX >> 1, Axis::inside);
            let end = |of: &dyn Fn(&Plane) -> usize| {
                Ok::<_, anyhow::Error>(
                    each(DType::I64, &|plane| Number::Integer(of(plane) as i128))?
                        .into_typed::<i64>()?,
                )
            };
            let position = values.coordinate(nth as isize - 2);
            valid.push(
                position.ge(end(&|plane| inside(plane).start)?)
                    & position.lt(end(&|plane| inside(plane).end)?),
            );
        }
    }
    values = valid.iter().fold(values, |values, valid| values.only_where(valid));

    if let Some(real) = unscaled.filter(|_| planes.iter().any(|plane| plane.meaning.is_scaled())) {
        let (wide, real) = match (input.dtype.is_complex(), real) {
            (false, _) => (DType::F64, real),
            (true, DType::F32) => (DType::ComplexF64, DType::ComplexF32),
            (true, _) => (DType::ComplexF64, DType::ComplexF64),
        };
        let scaled = apply(
            "mul",
            &[&cast(&values, wide)?, &each(wide, &|plane| Number::Real(plane.meaning.scale))?],
        )?;
        values = cast(
            &apply("add", &[&scaled, &each(wide, &|plane| Number::Real(plane.meaning.offset))?])?,
            real,
        )?;
    }
    Ok(values)
}

/// One number where all are equal, and else an array along the first of three axes.
fn for_each_band(device: &Device, dtype: DType, numbers: &[Number]) -> Result<Expr<'static>> {
    if numbers.iter().all(|own| own.marks(numbers[0])) {
        return Ok(number(numbers[0].into(), dtype)?);
    }
    let mut bytes = vec![0; numbers.len() * dtype.size()];
    for (own, bytes) in numbers.iter().zip(bytes.chunks_mut(dtype.size())) {
        own.fit(dtype).unwrap_or(*own).store(dtype, bytes);
    }
    // It lasts as long as the process, so that one expression can serve all passes.
    let array = Box::leak(Box::new(device.zeros_of(dtype, &[numbers.len(), 1, 1])?));
    array.view_mut().copy_from_bytes(&bytes)?;
    Ok((&*array).expr())
}
