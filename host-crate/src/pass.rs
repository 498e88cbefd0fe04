//! The sink that writes arrays.

use std::fmt;

use rayon::prelude::*;

use crate::array::Region;
use crate::device::Backend;
use crate::error::fail;
use crate::expr::{Domain, Node, Term};
use crate::plan::{Job, Planner};
use crate::value::Raw;
use crate::{Expr, Kind, Operand, Result, Value, ViewMut, cpu};

/// Several outputs from one kernel. What their expressions share is read and computed once.
///
/// ```
/// use selp::{Pass, prelude::*};
///
/// let device = Device::auto()?;
/// let x = device.upload(&[-2.0f32, 3.0])?;
/// let (mut squares, mut signs) = (device.zeros(&[2])?, device.zeros(&[2])?);
///
/// let (square, negative) = (&x * &x, x.lt(0.0));
/// let pass = Pass::new().store(&square, &mut squares).store(&negative, &mut signs);
/// let tallies = pass.tally(square.gt(5.0)).run()?;
///
/// assert_eq!((squares.download()?, signs.download()?), (vec![4.0, 9.0], vec![true, false]));
/// assert_eq!(tallies, [1]);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a pass does nothing until it is run"]
pub struct Pass<'a> {
    stores: Vec<(Expr<'a>, ViewMut<'a>)>,
    tallies: Vec<Expr<'a, bool>>,
}

impl<'a> Pass<'a> {
    /// A pass with no outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an output, which is written as [`Formula::eval_into`](crate::Formula::eval_into) does.
    pub fn store<T: Kind>(
        mut self,
        value: impl Operand<'a, T>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Self {
        self.stores.push((value.expr().into_any(), output.into().into_any()));
        self
    }

    /// Also counts where `condition` holds, nodata aside. This suits what is rare, such as a
    /// warning's cause; [`Formula::count`](crate::Formula::count) is faster for what is not.
    pub fn tally(mut self, condition: impl Operand<'a, bool>) -> Self {
        self.tallies.push(condition.expr());
        self
    }

    /// Runs the kernel, and gives the tallies in order. It waits for the GPU only if there are any.
    pub fn run(self) -> Result<Vec<u64>> {
        let mut domain = Domain::default();
        for (expr, output) in &self.stores {
            domain.include(expr.domain()?)?;
            domain.include(&output.region.domain())?;
        }
        for condition in &self.tallies {
            domain.include(condition.domain()?)?;
        }
        if self.tallies.is_empty() {
            self.launch(&domain, None)?;
            return Ok(Vec::new());
        }
        let counters = domain.device().zeros::<u64>(&[self.tallies.len()])?;
        self.launch(&domain, Some(&counters.region))?;
        counters.download()
    }

    fn launch(&self, domain: &Domain, counters: Option<&Region>) -> Result<()> {
        let job = self.job(domain, counters)?;
        if job.len == 0 {
            return Ok(());
        }
        match job.device.backend() {
            Backend::Cpu => {
                cpu::map_chunks(&job, |chunk| chunk.for_each_block(|_| ())).for_each(drop)
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu.store(&job)?,
        }
        Ok(())
    }

    pub(crate) fn job(&self, domain: &Domain, counters: Option<&Region>) -> Result<Job> {
        let stored = self.stores.iter().map(|(expr, output)| storable(&expr.term, &output.region));
        let stored = stored.collect::<Result<Vec<Node>>>()?;
        let tallied: Vec<Node> = self.tallies.iter().map(|expr| expr.term.holds()).collect();

        let mut planner = Planner::default();
        for (node, (_, output)) in stored.iter().zip(&self.stores) {
            let value = planner.value(node);
            planner.store(value, output.region.address);
        }
        let counters =
            counters.into_iter().flat_map(|region| region.bytes().step_by(size_of::<u64>()));
        for (node, counter) in tallied.iter().zip(counters) {
            let value = planner.value(node);
            planner.tally(value, counter);
        }
        for output in self.stores.iter().map(|(_, output)| output.region.bytes()) {
            if planner
                .tables
                .iter()
                .any(|table| table.start < output.end && output.start < table.end)
            {
                fail!(Argument, "an array cannot be a lookup table of the kernel that writes it");
            }
        }
        planner.finish(domain, Vec::new())
    }
}

/// The values to write, with NaN for nodata.
fn storable(term: &Term, output: &Region) -> Result<Node> {
    let dtype = term.dtype();
    if dtype != output.dtype {
        fail!(Type, "the expression is {dtype}, but its output is {}", output.dtype);
    }
    let Some(valid) = &term.valid else { return Ok(term.value.clone()) };
    let Some(nan) = Raw::from_value(Value::Real(f64::NAN), dtype) else {
        fail!(Type, "the expression may be nodata, for which {dtype} has no NaN: `fill` it first");
    };
    Ok(valid.select(&term.value, &Node::raw_constant(nan)))
}

impl fmt::Debug for Pass<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Pass")
            .field("stores", &self.stores)
            .field("tallies", &self.tallies)
            .finish()
    }
}
