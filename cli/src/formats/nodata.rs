//! The nodata that a raster declares, parsed and matched as GDAL does.

use rayon::prelude::*;
use selp::prelude::*;
use selp::{DType, Real};

use super::{Description, Number};

/// The element that declared text names. Whatever is doubtful about it becomes a notice.
pub fn parse(text: &str, description: &mut Description) -> Option<Number> {
    let (text, dtype) = (text.trim(), description.dtype);
    let number = leading_number(text);
    let spells_infinity = text.to_lowercase().contains("inf");
    let exact = number.filter(|number| spells_infinity || !number.to_f64().is_infinite());
    if let Some(nodata) = exact.and_then(|number| number.fit(dtype)) {
        return Some(nodata);
    }
    let nearest = number.and_then(|number| stand_in(number.to_f64(), dtype));
    description.notices.push(match nearest {
        Some(nodata) => format!("its nodata {text:?} is no {dtype}, and is taken as {nodata}"),
        None => format!("its nodata {text:?} is no {dtype}, so no pixel has it"),
    });
    nearest
}

fn leading_number(text: &str) -> Option<Number> {
    let word = text.split([' ', '\0']).next()?.to_lowercase().replace(',', ".");
    // Microsoft's C library wrote these.
    match word.trim_start_matches('-').trim_end_matches('0') {
        "1.#qnan" | "1.#snan" | "1.#ind" | "nan(ind)" => Some(Number::Real(f64::NAN)),
        "1.#inf" => Number::parse(if word.starts_with('-') { "-inf" } else { "inf" }),
        _ => Number::parse(&word),
    }
}

/// What takes the place of a value that `dtype` cannot hold.
fn stand_in(value: f64, dtype: DType) -> Option<Number> {
    if let Some((least, greatest)) = dtype.integer_range() {
        let is_inside = (least as f64..=greatest as f64).contains(&value);
        return Number::Real(value.trunc()).fit(dtype).filter(|_| is_inside);
    }
    // The extreme of a type overflows once it is printed with too few digits.
    let magnitude = match dtype {
        DType::F64 | DType::ComplexF64 => f64::MAX,
        _ if is_near_f32_extreme(value) => f32::MAX.into(),
        _ => f64::INFINITY,
    };
    Some(Number::Real(magnitude.copysign(value)))
}

/// Whether `value` could be the least or greatest f32, printed with six digits or more.
pub fn is_near_f32_extreme(value: f64) -> bool {
    (value.abs() / f64::from(f32::MAX) - 1.0).abs() < 2e-6
}

/// GDAL's test: equal to within a few units in the last place of an f32. Near the end of a type's
/// range the sum overflows, so that every finite value which is as extreme matches.
macro_rules! matches_as_in_gdal {
    ($real:ty, $value:expr, $nodata:expr) => {
        ($value - $nodata).abs() < <$real>::from(f32::EPSILON) * ($value + $nodata).abs() * 2.0
    };
}

/// Whether GDAL takes an f32 for this nodata.
pub fn matches_f32(value: f32, nodata: f32) -> bool {
    matches_as_in_gdal!(f32, value, nodata)
}

/// Where `stored` differs from `nodata`, and GDAL's test would still take it for that.
pub fn near_misses<'a>(stored: &Expr<'a>, nodata: Number) -> selp::Result<Option<Expr<'a, bool>>> {
    fn test<'a, T: Real>(stored: &Expr<'a>, nodata: T) -> selp::Result<Expr<'a, bool>> {
        let value = stored.clone().into_typed::<T>()?;
        let tolerance = (&value + nodata).abs() * selp::scalar::cast::<_, T>(2.0 * f32::EPSILON);
        Ok((&value - nodata).abs().lt(tolerance) & value.ne(nodata))
    }
    let wide = nodata.to_f64();
    match stored.dtype() {
        _ if !is_matched_loosely(wide) => None,
        DType::F32 => Some(test(stored, wide as f32)),
        DType::F64 => Some(test(stored, wide)),
        _ => None,
    }
    .transpose()
}

fn is_matched_loosely(nodata: f64) -> bool {
    nodata.is_finite() && nodata != 0.0
}

/// Stores exactly `nodata` in each real element that GDAL would take for it.
pub fn make_exact(nodata: Number, dtype: DType, elements: &mut [u8]) {
    const BYTES_A_TASK: usize = 1 << 20;
    let wide = nodata.to_f64();
    if !dtype.is_real() || !is_matched_loosely(wide) {
        return;
    }
    elements.par_chunks_mut(BYTES_A_TASK).for_each(|elements| match dtype {
        DType::F32 => {
            for element in elements.as_chunks_mut().0 {
                let (value, narrow) = (f32::from_le_bytes(*element), wide as f32);
                *element = if matches_f32(value, narrow) { narrow } else { value }.to_le_bytes();
            }
        }
        _ => {
            for element in elements.as_chunks_mut().0 {
                let value = f64::from_le_bytes(*element);
                let is_nodata = matches_as_in_gdal!(f64, value, wide);
                *element = if is_nodata { wide } else { value }.to_le_bytes();
            }
        }
    });
}
