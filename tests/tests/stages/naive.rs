//! Each reducer as a plain function of its values, and each scope as a plain list of elements.

use std::collections::BTreeMap;

use selp::{Edge, Value};
use selp_tests::across_edge;
use selp_tests::exact::Exact;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reducer {
    Sum,
    Mean,
    Var,
    Std,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Quantile(f64),
}

#[derive(Clone, Debug)]
pub enum Scope {
    /// With whether they are kept.
    Axes(Vec<usize>, bool),
    Keys,
    Labels(usize),
    Window(Vec<usize>, Edge),
}

pub fn real(value: Value) -> f64 {
    match value {
        Value::Real(real) => real,
        Value::Integer(whole) => whole as f64,
        Value::Bool(condition) => condition.into(),
        _ => unreachable!(),
    }
}

fn order(a: Value, b: Value) -> std::cmp::Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(&b),
        _ => real(a).total_cmp(&real(b)),
    }
}

impl Reducer {
    /// Of values with their indices. With `is_single`, a real result is an `f32`.
    pub fn of(self, values: &[(usize, Value)], is_real: bool, is_single: bool) -> Option<Value> {
        let reals = || values.iter().map(|&(_, value)| real(value));
        let first_end = |is_least: bool| {
            let nan = values.iter().filter(|own| real(own.1).is_nan()).min_by_key(|own| own.0);
            let ranked = |a: &&(usize, Value), b: &&(usize, Value)| {
                if is_least { order(a.1, b.1) } else { order(b.1, a.1) }.then(a.0.cmp(&b.0))
            };
            nan.or(values.iter().min_by(ranked)).copied()
        };
        let exact = || match values[0].1 {
            Value::Integer(_) => Exact::of_integers(
                values.iter().map(|own| if let Value::Integer(whole) = own.1 { whole } else { 0 }),
            ),
            _ if is_single => Exact::of_singles(reals()),
            _ => Exact::of_reals(reals()),
        };
        let infinite = reals().filter(|real| !real.is_finite()).reduce(|a, b| a + b);
        Some(Value::Real(match self {
            Self::Sum if !is_real => {
                return Some(Value::Integer(
                    values
                        .iter()
                        .map(|own| if let Value::Integer(whole) = own.1 { whole } else { 0 })
                        .sum(),
                ));
            }
            Self::Min | Self::Max => return first_end(self == Self::Min).map(|own| own.1),
            Self::ArgMin | Self::ArgMax => {
                return first_end(self == Self::ArgMin).map(|own| Value::Integer(own.0 as i128));
            }
            Self::Quantile(probability) => {
                let quantile =
                    quantile(reals().filter(|real| !real.is_nan()).collect(), probability)?;
                if is_single { (quantile as f32).into() } else { quantile }
            }
            Self::Sum if values.is_empty() => 0.0,
            _ if values.is_empty() => return None,
            Self::Sum => infinite.unwrap_or_else(|| exact().sum),
            Self::Mean => infinite.unwrap_or_else(|| exact().mean),
            _ if infinite.is_some() => f64::NAN,
            Self::Var => exact().variance,
            Self::Std => exact().std,
        }))
    }
}

fn quantile(mut values: Vec<f64>, probability: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let position = values.len().checked_sub(1)? as f64 * probability;
    let (low, high, part) =
        (values[position as usize], values[position.ceil() as usize], position.fract());
    Some(match high - low {
        _ if low == high => low,
        gap if gap.is_infinite() => low * (1.0 - part) + high * part,
        gap if part < 0.5 => low + gap * part,
        gap => high - gap * (1.0 - part),
    })
}

pub fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut at = vec![0; shape.len()];
    for axis in (0..shape.len()).rev() {
        (at[axis], index) = (index % shape[axis], index / shape[axis]);
    }
    at
}

impl Scope {
    /// The result's shape, and `reduce` of each result's values. Those come with the index that
    /// `argmin` gives them.
    pub fn apply<T: Copy, R: Clone>(
        &self,
        shape: &[usize],
        values: &[Option<T>],
        keys: &[Option<i128>],
        reduce: impl Fn(&[(usize, T)]) -> Option<R>,
    ) -> (Vec<usize>, Vec<Option<R>>) {
        let own = |index: usize| values[index].map(|value| (index, value));
        let mut groups = BTreeMap::<i128, Vec<_>>::new();
        for (index, key) in keys.iter().enumerate() {
            key.iter().for_each(|&key| groups.entry(key).or_default().extend(own(index)));
        }
        match self {
            Self::Axes(axes, keeps) => {
                let kept =
                    Vec::from_iter((0..shape.len()).filter(|axis| *keeps || !axes.contains(axis)));
                let result = Vec::from_iter(
                    kept.iter().map(|axis| if axes.contains(axis) { 1 } else { shape[*axis] }),
                );
                let mut lines = vec![Vec::new(); result.iter().product()];
                for (index, value) in values.iter().enumerate() {
                    let at = coordinates(index, shape);
                    let among = |is_reduced| {
                        (0..shape.len())
                            .filter(|axis| axes.contains(axis) == is_reduced)
                            .fold(0, |flat, axis| flat * shape[axis] + at[axis])
                    };
                    lines[among(false)].extend(value.map(|value| (among(true), value)));
                }
                (result, lines.iter().map(|line| reduce(line)).collect())
            }
            Self::Keys => {
                let results =
                    BTreeMap::from_iter(groups.iter().map(|(key, group)| (key, reduce(group))));
                (shape.into(), keys.iter().map(|key| results[&(*key)?].clone()).collect())
            }
            Self::Labels(count) => (
                vec![*count],
                (0..*count as i128)
                    .map(|label| reduce(groups.get(&label).map_or(&[], |group| group)))
                    .collect(),
            ),
            Self::Window(sides, edge) => {
                let sides = [&vec![1; shape.len() - sides.len()][..], sides].concat();
                let window = |index: usize| {
                    let at = coordinates(index, shape);
                    let neighbor = |nth: usize| {
                        let mut offsets = coordinates(nth, &sides).into_iter().enumerate();
                        own(offsets.try_fold(0, |flat, (axis, offset)| {
                            let position = (at[axis] + offset) as isize - sides[axis] as isize / 2;
                            Some(
                                flat * shape[axis]
                                    + across_edge(position, shape[axis] as isize, *edge)?,
                            )
                        })?)
                    };
                    reduce(&Vec::from_iter((0..sides.iter().product()).filter_map(neighbor)))
                };
                (shape.into(), (0..values.len()).map(window).collect())
            }
        }
    }
}
