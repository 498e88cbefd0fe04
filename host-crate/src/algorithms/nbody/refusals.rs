//! Finding and naming what makes a sum wrong. The surveys clear good values with a transfer of a
//! few bytes, and only suspect ones are copied to the host.

use rustc_hash::FxHashMap;
use selp_kernels::scalar::gravity::Law;
use selp_kernels::scalar::gravity::units::{Survey, Units};
use selp_kernels::scalar::{abs, cast, isfinite};

use super::engine::download_surveys;
use super::sum::survey;
use super::{Gravity, download_points};
use crate::error::fail;
use crate::{DType, Elements, Real, Result};

pub(super) fn check_bodies<T: Real, L: Law<T, N>, const N: usize>(
    gravity: &Gravity<'_, T>,
    [places, masses]: [Survey; 2],
) -> Result<()> {
    if !places.merge(masses).is_finite::<T>() {
        let parts = [
            ("body", "a coordinate", &gravity.positions),
            ("body", "a mass", &gravity.masses),
            ("target", "a coordinate", gravity.targets()),
        ];
        for (owner, part, values) in parts {
            if let Some((row, value)) = first_not_finite(values)? {
                fail!(
                    Argument,
                    "the {owner} in row {row} (counted from 0) has {part} of {value:?}"
                );
            }
        }
    }
    let units = Units::new::<L, N>(places, masses, gravity.softening);
    if units.has_unresolved && gravity.softening == T::ZERO {
        check_resolved(gravity, &units)?;
    }
    Ok(())
}

/// Refuses a pair whose squared distance might underflow to zero, and pass for one place. Such
/// points differ only in coordinates that are next to nothing.
fn check_resolved<T: Real>(gravity: &Gravity<'_, T>, units: &Units<T>) -> Result<()> {
    let cell = |point: [T; 3]| {
        let is_resolved = |x| abs(units.length.apply(x)) >= units.resolved;
        point.map(|x| if is_resolved(x) { cast::<T, f64>(x).to_bits() } else { 0 })
    };
    let sources: Vec<[T; 3]> = download_points(&gravity.positions)?;
    // Two different sources of each cell, if it has them: one of those differs from any target.
    let mut cells = FxHashMap::<_, [usize; 2]>::default();
    for (row, &point) in sources.iter().enumerate() {
        let rows = cells.entry(cell(point)).or_insert([row; 2]);
        if point != sources[rows[0]] {
            rows[1] = row;
        }
    }
    for (row, point) in download_points(gravity.targets())?.into_iter().enumerate() {
        let mut neighbours = cells.get(&cell(point)).into_iter().flatten();
        if let Some(other) = neighbours.find(|&&other| sources[other] != point) {
            fail!(
                Overflow,
                "the {} in row {row} and the body in row {other} (counted from 0) are too close \
                 for {} to hold their distance beside the greatest one{}",
                target_noun(gravity),
                T::DTYPE,
                advice::<T>()
            );
        }
    }
    Ok(())
}

pub(super) fn check_results<T: Real>(
    gravity: &Gravity<'_, T>,
    results: &Elements<T>,
    quantity: &str,
) -> Result<()> {
    let mut surveys = results.device().zeros(&[2])?;
    survey(results, &mut surveys, 0)?;
    if !download_surveys(&surveys)?[0].is_finite::<T>()
        && let Some((row, _)) = first_not_finite(results)?
    {
        fail!(
            Overflow,
            "the {quantity} at the {} in row {row} (counted from 0) is out of range for {}: it is \
             too large, or the distances and masses span too many orders of magnitude{}",
            target_noun(gravity),
            T::DTYPE,
            advice::<T>()
        );
    }
    Ok(())
}

/// Its row, and the value.
fn first_not_finite<T: Real>(array: &Elements<T>) -> Result<Option<(usize, T)>> {
    let row_len: usize = array.shape()[1..].iter().product();
    let found = array.download()?.into_iter().enumerate().find(|&(_, value)| !isfinite(value));
    Ok(found.map(|(index, value)| (index / row_len, value)))
}

fn target_noun<T: Real>(gravity: &Gravity<'_, T>) -> &'static str {
    if gravity.targets.is_some() { "target" } else { "body" }
}

fn advice<T: Real>() -> &'static str {
    if T::DTYPE == DType::F32 { "; use f64, or soften" } else { "" }
}
