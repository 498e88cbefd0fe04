//! Choosing the cheapest rule that is exact for some bins and a sample type.
//!
//! A quick rule may be wrong near an edge. But none falls as the sample rises, so trying it on both
//! sides of every threshold proves it right or wrong for all samples. The first that is right is
//! used. The last, a guided search, is right by construction.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use selp_kernels::scalar::bins::steps::upper_bound;
use smallvec::SmallVec;

use super::exact::{Scale, real};
use super::guide::Guide;
use super::thresholds::{PIECE, samples};
use super::{Bins, Thresholds};
use crate::graph::Node;
use crate::graph::operations::{Row, table};
use crate::value::Raw;
use crate::{Array, DType, Device, Formula, Operand, Result};

/// A search may run into padding, which spares each step a test. A longer one would need too much.
const MOST_PADDED_STEPS: u32 = 16;

/// What a rule is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::algorithms::histogram) enum Method {
    /// Finding each sample's slot.
    BySlot,
    /// Folding the counts of a narrow type's values into slots, through a table.
    ByValue,
}

/// A rule's code, apart from its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::algorithms::histogram) enum Form {
    /// A product of integers.
    Scaled,
    /// A guess, and a comparison with an edge that is worked out in this type.
    Even(DType),
    /// [`Even`](Self::Even) in `f64`, for an `f32` that more than one edge may round to.
    Fine,
    /// A guess in this type, and a comparison with an edge from a table.
    Nearest(DType),
    /// A guess in this type through a [`Guide`], and so many steps of search.
    Guided(DType, u32),
    /// The sample's own bits.
    Value,
}

pub(in crate::algorithms::histogram) type Parameters = SmallVec<[Node; 8]>;

pub(in crate::algorithms::histogram) struct Rule {
    pub form: Form,
    scalars: SmallVec<[Raw; 8]>,
    /// The tables on the CPU, and then on each other device that has used them.
    tables: Mutex<Vec<Vec<Array>>>,
}

impl Form {
    /// The slot of `x`, given a node for each of a rule's [`parameters`](Rule::parameters).
    pub fn slot(self, x: &Node, parameters: &[Node]) -> Node {
        if self == Self::Value {
            let unsigned = if x.dtype().size() == 1 { DType::U8 } else { DType::U16 };
            return x.cast(unsigned).cast(DType::U32);
        }
        let x = x.cast(widened(x.dtype()));
        let run = |row: &Row, x: &Node, parameters: &[Node]| {
            Node::run(row.of(x.dtype()), [x].into_iter().chain(parameters))
        };
        let (guess, real, steps) = match self {
            Self::Even(real) if real == x.dtype() => return run(&table::even_slot, &x, parameters),
            Self::Even(_) => return run(&table::wide_even_slot, &x, parameters),
            Self::Fine => {
                return run(&table::even_slot, &run(&table::upper_bound, &x, &[]), parameters);
            }
            Self::Scaled | Self::Value => return run(&table::scaled_slot, &x, parameters),
            Self::Nearest(real) => (&table::nearest_edge, real, 1),
            Self::Guided(real, steps) => (&table::guided_slot, real, steps),
        };
        let [len, bins, for_guess @ .., edges] = parameters else {
            unreachable!("a search has these parameters")
        };
        let slot = (0..steps).rev().fold(run(guess, &x.cast(real), for_guess), |mut slot, bits| {
            let step = 1u32 << bits;
            if steps > MOST_PADDED_STEPS {
                // Backing off from the table's end loses nothing, as the step then reaches it.
                let back = [1, step.wrapping_neg()].map(Node::constant);
                let last_start = Node::apply(&table::place_slot, [len, &back[0], &back[1]]);
                slot = Node::apply(&table::min, [&slot, &last_start]);
            }
            run(&table::search_step, &x, &[edges.clone(), slot, Node::constant(step)])
        });
        run(&table::searched_slot, &x, &[slot, len.clone(), bins.clone()])
    }
}

/// Narrow integers share the operations of `i32`.
fn widened(samples: DType) -> DType {
    if samples.size() < 4 { DType::I32 } else { samples }
}

impl Rule {
    fn new(form: Form, scalars: &[Raw], tables: Vec<Array>) -> Self {
        Self { form, scalars: scalars.into(), tables: Mutex::new(vec![tables]) }
    }

    pub(super) fn prepare(bins: &Bins, samples: DType, method: Method) -> Result<Self> {
        if method == Method::ByValue {
            return Self::by_value(&Thresholds::new(bins, samples)?);
        }
        let thresholds = Thresholds::new(bins, widened(samples))?;
        let is_short = samples.size() < 4 || samples == DType::F32;
        let reals = if is_short { &[DType::F32, DType::F64][..] } else { &[DType::F64] };
        if let Some(range) = bins.range().map(|range| range.map(real)) {
            let quick = match samples {
                DType::F32 => &[Form::Even(DType::F32), Form::Even(DType::F64), Form::Fine][..],
                DType::F64 => &[Form::Even(DType::F64)],
                _ => &[Form::Scaled],
            };
            let quick = quick.iter().map(|&form| match form {
                Form::Scaled => Ok(Self::scaled(&thresholds, range)),
                _ => Ok(Self::even(&thresholds, range, form)),
            });
            let nearest = reals.iter().map(|&real| Self::nearest(&thresholds, range, real));
            for candidate in quick.chain(nearest) {
                if let Some(rule) = candidate?
                    && rule.is_exact(&thresholds)?
                {
                    return Ok(rule);
                }
            }
        }
        // A threshold of a narrow type may be any `i32`, but rounds to `f32` as a sample would.
        Self::guided(&thresholds, reals[0])
    }

    /// The scalars, and then the tables on `device`.
    pub fn parameters(&self, device: &Device) -> Result<Parameters> {
        let tables = self.tables(device)?.into_iter().map(Node::table);
        Ok(self.scalars.iter().copied().map(Node::scalar).chain(tables).collect())
    }

    /// The bytes of each table on `device`. They live as long as the rule.
    pub fn tables(&self, device: &Device) -> Result<SmallVec<[Range<u64>; 2]>> {
        let mut copies = crate::lock(&self.tables);
        let is_there = |tables: &Vec<Array>| tables.iter().all(|table| table.device() == device);
        let nth = copies.iter().position(is_there).unwrap_or(copies.len());
        if nth == copies.len() {
            let copy = copies[0].iter().map(|table| table.copy_to(device));
            let copy = copy.collect::<Result<_>>()?;
            copies.push(copy);
        }
        Ok(copies[nth].iter().map(|table| table.raw.bytes()).collect())
    }

    fn is_exact(&self, thresholds: &Thresholds) -> Result<bool> {
        let parameters = self.parameters(&Device::cpu())?;
        let is_right = |piece| {
            let probes = thresholds.probes(piece);
            let samples = samples(thresholds.scale, probes.iter().map(|probe| probe.0))?;
            let samples = samples.expr();
            let slots =
                samples.with_term::<u32>(self.form.slot(&samples.term.value, &parameters).into());
            let slots = slots.eval()?;
            Ok(slots.download()?.into_iter().eq(probes.iter().map(|probe| probe.1)))
        };
        let pieces = (0..thresholds.len().div_ceil(PIECE).max(1)).into_par_iter();
        pieces.map(is_right).find_any(|found| !matches!(found, Ok(true))).unwrap_or(Ok(true))
    }

    /// The one table has each value's slot, by its bits, and then that of nodata.
    fn by_value(thresholds: &Thresholds) -> Result<Self> {
        let Scale { least, greatest, .. } = thresholds.scale;
        let slots = (0..=greatest).chain(least..0).map(|value| thresholds.slot(value));
        let map: Vec<u32> = slots.chain([thresholds.bins + 2]).collect();
        Ok(Self::new(Form::Value, &[], vec![Device::cpu().upload(&map)?.into_any()]))
    }

    fn scaled(thresholds: &Thresholds, [lo, hi]: [f64; 2]) -> Option<Self> {
        const ONE: i128 = 1 << 32;
        let (scale, bins) = (thresholds.scale, thresholds.bins);
        let (first, last) = (thresholds.rank(0), thresholds.rank(bins as usize) - 1);
        if !(0..ONE).contains(&(last - first)) {
            return None;
        }
        // Large limits may have lost their difference in rounding, but the thresholds have not.
        let width = if lo.abs().max(hi.abs()) < 1e15 { hi - lo } else { (last + 1 - first) as f64 };
        let slope = (f64::from(bins) / width * ONE as f64).round() as u64;
        let rise = |rank: i128| (rank - first) * i128::from(slope);
        let reached = (0..bins as usize).take_while(|&nth| thresholds.rank(nth) <= last);
        // The least that brings every threshold to its slot.
        let intercept =
            reached.map(|nth| (nth as i128 + 1) * ONE - rise(thresholds.rank(nth))).max()?;
        u64::try_from(rise(last) + intercept).ok()?;
        let [first, last] = [first, last].map(|rank| scale.sample(rank));
        let scalars = [first, last, Raw::of(slope), Raw::of(intercept as u64), Raw::of(bins)];
        Some(Self::new(Form::Scaled, &scalars, Vec::new()))
    }

    fn even(thresholds: &Thresholds, [lo, hi]: [f64; 2], form: Form) -> Option<Self> {
        let (scale, bins) = (thresholds.scale, thresholds.bins);
        let end = Some(thresholds.rank(bins as usize)).filter(|&end| end <= scale.greatest)?;
        let (real, end) = match form {
            Form::Even(real) => (real, scale.sample(end)),
            _ => (DType::F64, Raw::of(upper_bound(scale.sample(end).get()))),
        };
        let ([origin, slope], count) = (guess(end.dtype, [lo, hi], bins)?, f64::from(bins));
        let [start, width, reciprocal] =
            [lo * count, hi - lo, 1.0 / count].map(|x| rounded(x, real));
        let scalars = [origin, slope, end, start, width, reciprocal, Raw::of(bins)];
        Some(Self::new(form, &scalars, Vec::new()))
    }

    fn nearest(thresholds: &Thresholds, range: [f64; 2], real: DType) -> Result<Option<Self>> {
        let Some([origin, slope]) = guess(real, range, thresholds.bins) else { return Ok(None) };
        let [len, bins] = [thresholds.len() as u32, thresholds.bins].map(Raw::of);
        let scalars = [len, bins, origin, slope, rounded(thresholds.bins.into(), real)];
        let edges = thresholds.table(thresholds.bins as usize + 1)?;
        Ok(Some(Self::new(Form::Nearest(real), &scalars, vec![edges])))
    }

    fn guided(thresholds: &Thresholds, real: DType) -> Result<Self> {
        let Guide { origin, bias, shift, steps, table } = Guide::new(thresholds, real);
        let [len, bins, shift, last] =
            [thresholds.len() as u32, thresholds.bins, shift, table.len() as u32 - 1].map(Raw::of);
        let edges = thresholds
            .table(thresholds.len() + if steps > MOST_PADDED_STEPS { 0 } else { 1 << steps })?;
        let tables = vec![Device::cpu().upload(&table)?.into_any(), edges];
        let scalars = [len, bins, origin, Raw::of(bias), shift, last];
        Ok(Self::new(Form::Guided(real, steps), &scalars, tables))
    }
}

/// The origin and the slope that take a sample to its place among even edges, if `real` has them.
fn guess(real_type: DType, [lo, hi]: [f64; 2], bins: u32) -> Option<[Raw; 2]> {
    let scalars = [lo, f64::from(bins) / (hi - lo)].map(|x| rounded(x, real_type));
    let [origin, slope] = scalars.map(|raw| real(raw.value()));
    let counts_edges = real_type == DType::F64 || bins <= 1 << 23;
    (counts_edges && origin.is_finite() && slope.is_finite() && slope > 0.0).then_some(scalars)
}

fn rounded(x: f64, real: DType) -> Raw {
    if real == DType::F32 { Raw::of(x as f32) } else { Raw::of(x) }
}

/// A slower rule gives the same counts, so only this shows a quick one that has stopped fitting.
#[test]
fn common_bins_get_quick_rules() -> Result<()> {
    use DType::{F32, F64, I64, U16, U32};
    let squares = Bins::with_edges((0..=256).map(|root| root * root))?;
    let decades = Bins::with_edges((-9..9).map(|power| 10f64.powi(power)))?;
    for (bins, samples, form) in [
        (Bins::even(1000, 0..1)?, F32, Form::Even(F32)),
        (Bins::even(10, -1..=1)?, F64, Form::Even(F64)),
        (Bins::even(256, 0.9..=1.0)?, F32, Form::Even(F64)),
        (Bins::even(5000, 0.9999..=1.0)?, F32, Form::Fine),
        (Bins::even(1000, 0.1..0.9)?, F64, Form::Nearest(F64)),
        (Bins::even(256, 7011..=28_004)?, U16, Form::Scaled),
        (Bins::even(100, 1i64 << 60..(1 << 60) + 1000)?, I64, Form::Scaled),
        (Bins::even(1000, 0..=4_000_000_001u32)?, U32, Form::Nearest(F64)),
        (squares, F32, Form::Guided(F32, 1)),
        (decades, F64, Form::Guided(F64, 1)),
    ] {
        assert_eq!(bins.rule(samples, Method::BySlot)?.form, form, "{samples} in {bins:?}");
    }
    Ok(())
}
