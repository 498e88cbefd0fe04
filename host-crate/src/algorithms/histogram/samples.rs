//! What is counted: values, and which of them.

use std::ops::RangeBounds;

use selp_kernels::scalar::bins::NO_SLOT;

use super::Bins;
use super::bins::Method;
use crate::array::range_of_axis;
use crate::error::fail;
use crate::graph::{Domain, Node, Term, all};
use crate::plan::Job;
use crate::reduce::Reductions;
use crate::sink::slots::Rows;
use crate::stage::resolve;
use crate::value::Raw;
use crate::{Any, DType, Device, Expr, Indexing, Kind, Operand, Result, Value};

/// The samples of a histogram: the values of an array or an expression, in row-major order, or only
/// some of them. Those that are left out are in no bin and no tally.
///
/// An expression, or a reference to one or to an array or a view, converts to all of its values.
#[derive(Clone, Debug)]
#[must_use]
pub struct Samples<'a> {
    values: Expr<'a>,
    condition: Option<Expr<'a, bool>>,
    region: Option<Region>,
}

/// A region of interest: `rows` rows of `width` samples. All four fields count samples, not pixels.
///
/// It suits any layout, padded rows included. Where the shape is that of the image,
/// [`Samples::window`] is simpler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The index of the first row's first sample.
    pub start: usize,
    /// The samples in a row.
    pub width: usize,
    /// The number of rows.
    pub rows: usize,
    /// From the start of a row to the start of the next.
    pub stride: usize,
}

impl<'a> Samples<'a> {
    /// All of `values`, which are reals, integers or conditions. A condition is 0 or 1.
    pub fn new<T: Kind>(values: impl Operand<'a, T>) -> Self {
        Self { values: values.expr().into_any(), condition: None, region: None }
    }

    /// Only those for which `condition` holds, and is not nodata.
    pub fn filter(mut self, condition: impl Operand<'a, bool>) -> Self {
        let condition = condition.expr();
        self.condition = Some(self.condition.map_or(condition.clone(), |first| first & condition));
        self
    }

    /// Only those in `region`, in place of any earlier region.
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// Only those in these ranges of the first two axes, in place of any earlier region. Further
    /// axes, such as the channels of a pixel, are taken whole.
    ///
    /// ```
    /// use selp::histogram::Samples;
    /// use selp::prelude::*;
    ///
    /// let image = Device::auto()?.upload(&[0u8, 0, 0, 0, 1, 1])?.reshape(&[2, 3])?;
    /// let corner = Samples::new(&image).window(1.., 1..)?;
    /// assert_eq!(corner.histogram(&Bins::even(2, 0..2)?)?.download()?.bins, [0, 2]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the values have fewer than two axes, or a range is not inside its axis.
    pub fn window(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let shape = self.values.shape()?;
        let &[height, width, ref pixel @ ..] = shape else {
            fail!(Shape, "a window needs rows and columns, and the shape is {shape:?}");
        };
        let (rows, columns) = (range_of_axis(rows, height)?, range_of_axis(columns, width)?);
        let channels: usize = pixel.iter().product();
        Ok(self.region(Region {
            start: (rows.start * width + columns.start) * channels,
            width: columns.len() * channels,
            rows: rows.len(),
            stride: width * channels,
        }))
    }

    /// The least and the greatest that is neither infinite nor NaN, if there is any. It waits for
    /// the GPU.
    pub fn finite_range(&self) -> Result<Option<(Value, Value)>> {
        let Checked { values, condition, domain, rows } = self.check(&[])?;
        let valid = all([&values.valid, &condition]);
        let all = Expr::<Any>::new(Term { valid, ..values }, Ok(domain));
        if self.region.is_none() {
            return all.finite_range();
        }
        let (device, shape) = (all.domain()?.device(), [rows.count as usize, rows.width as usize]);
        let row_start = rows.start as i64 + device.index(&shape, 0) * rows.stride as i64;
        all.at(row_start + device.index(&shape, 1)).finite_range()
    }

    /// Checks everything that can be wrong with them, and with `others` that broadcast with them.
    pub(crate) fn check(&self, others: &[&Expr<'_>]) -> Result<Checked> {
        let mut domain = self.values.domain.clone();
        let condition = self.condition.iter().map(|condition| &condition.domain);
        for other in others.iter().map(|other| &other.domain).chain(condition) {
            domain = Domain::join(&domain, other);
        }
        let terms = others
            .iter()
            .map(|other| &other.term)
            .chain(self.condition.iter().map(|own| &own.term));
        let domain =
            resolve(&domain?, terms.chain([&self.values.term]).flat_map(Term::nodes))?.into_owned();
        let (len, own) = (domain.len(), self.values.shape()?);
        if self.region.is_some() && own.iter().product::<usize>() != len {
            let all = domain.shape();
            fail!(
                Shape,
                "samples of the shape {own:?} have a region, so cannot stretch to {all:?}"
            );
        }
        Ok(Checked {
            values: numbers(&self.values)?,
            condition: self.condition.as_ref().map(|condition| condition.term.holds()),
            rows: self.region.map_or(Ok(Rows::whole(len as u64)), |region| region.rows(len))?,
            domain,
        })
    }
}

impl Bins {
    /// `count` even bins from the least finite sample to the greatest, as
    /// [`covering`](Self::covering) makes them. It reads the samples, and waits for the GPU.
    pub fn spanning<'a>(count: usize, samples: impl Into<Samples<'a>>) -> Result<Self> {
        Self::covering(count, None)?;
        Self::covering(count, samples.into().finite_range()?)
    }
}

macro_rules! from_formulas {
    ($($type:ty),*) => {$(
        impl<'a, T: Kind> From<$type> for Samples<'a> {
            fn from(values: $type) -> Self {
                Self::new(values)
            }
        }
    )*};
}
from_formulas!(
    Expr<'a, T>,
    &Expr<'a, T>,
    &crate::View<'a, T>,
    &'a crate::ViewMut<'_, T>,
    &'a crate::Array<T>
);

impl<'a> From<&Samples<'a>> for Samples<'a> {
    fn from(samples: &Self) -> Self {
        samples.clone()
    }
}

impl Region {
    fn rows(self, len: usize) -> Result<Rows> {
        let Self { start, width, rows, stride } = self;
        if stride < width {
            fail!(Shape, "the region's stride of {stride} is shorter than its rows of {width}");
        }
        let [start, width, count, stride] = [start, width, rows, stride].map(|n| n as u64);
        if count == 0 || width == 0 {
            return Ok(Rows::whole(0));
        }
        let end =
            u128::from(count - 1) * u128::from(stride) + u128::from(start) + u128::from(width);
        if end > len as u128 {
            fail!(Shape, "the region ends at sample {end}, but there are {len}");
        }
        Ok(Rows { start, width, stride: if count == 1 { width } else { stride }, count })
    }
}

/// An expression's term, as integers or reals.
pub(super) fn numbers(values: &Expr<'_>) -> Result<Term> {
    Ok(match values.dtype() {
        DType::Bool => values.term.cast(DType::U8),
        complex if complex.is_complex() => {
            fail!(Type, "a histogram needs an order, and {complex} has none: take `abs` or `real`")
        }
        _ => values.term.widened(),
    })
}

/// Samples that can be counted.
pub(crate) struct Checked {
    pub values: Term,
    pub condition: Option<Node>,
    pub domain: Domain,
    /// They are inside the domain.
    pub rows: Rows,
}

impl Checked {
    pub fn len(&self) -> u64 {
        self.rows.count * self.rows.width
    }

    /// Requires the samples to be on `device`.
    pub fn on(mut self, device: &Device) -> Result<Self> {
        match &self.domain.device {
            Some(own) if own != device => {
                fail!(Argument, "the samples are on {own}, but the histogram is on {device}")
            }
            Some(_) => {}
            None => self.domain.device = Some(device.clone()),
        }
        Ok(self)
    }

    /// Also leaves out those where `condition` fails.
    pub fn filter(&mut self, condition: &Option<Node>) {
        self.condition = all([&self.condition, condition]);
    }

    /// The slot of `values` among `bins`.
    pub fn slot(&self, values: &Term, bins: &Bins) -> Result<Node> {
        let rule = bins.rule(values.dtype(), Method::BySlot)?;
        let parameters = rule.parameters(&self.domain.device())?;
        let slot = rule.form.slot(&values.value, &parameters);
        let missing = || Node::scalar(Raw::of(bins.slots() - 1));
        Ok(values.valid.as_ref().map_or(slot.clone(), |valid| valid.select(&slot, &missing())))
    }

    /// The job that gives `slot` for the samples that are counted, and then any `weight`.
    pub fn job(&self, slot: Node, weight: Option<&Node>) -> Result<Job> {
        let slot = match &self.condition {
            Some(condition) => condition.select(&slot, &Node::constant(NO_SLOT)),
            None => slot,
        };
        match weight {
            Some(weight) => Job::new(&self.domain, &[&slot, weight]),
            None => Job::new(&self.domain, &[&slot]),
        }
    }
}
