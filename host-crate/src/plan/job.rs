//! A plan with its arrays and scalars, ready for a back end.

use smallvec::SmallVec;

use super::planner::{Looping, Overlap, Planner};
use super::space::{Access, Axes, Axis, simplify};
use super::steps::{Action, Part, Plan};
use crate::array::Strided;
use crate::graph::{Domain, Node};
use crate::{Device, Result};

/// A stack of up to this many parts is written by one element for each position on the other axes.
/// That computes each part once, where picking by the coordinate computes all for each.
const MOST_UNROLLED: usize = 32;

/// The caller keeps the arrays borrowed while it runs.
pub(crate) struct Job {
    pub plan: Plan,
    /// Addresses and the bits of scalars.
    pub arguments: Vec<u64>,
    pub accesses: Vec<Access>,
    /// At least one. Only a job that stores may walk its elements in another order than its shape's.
    pub axes: Axes,
    pub overlap: Overlap,
    pub device: Device,
    pub len: usize,
}

/// What a job is to do for each element.
#[derive(Clone, Copy, Default)]
struct Request<'graph> {
    results: &'graph [&'graph Node],
    stores: &'graph [(Node, Strided)],
    tallies: &'graph [Node],
    /// The address of a `u64` for each tally.
    counters: u64,
    /// An axis that each element takes whole.
    unrolled: Option<usize>,
    looping: Option<Looping<'graph>>,
}

impl Job {
    /// The job whose sink takes `results`.
    pub fn new(domain: &Domain, results: &[&Node]) -> Result<Self> {
        Self::plan(domain, Request { results, ..Request::default() })
    }

    /// The job whose sink takes a value and a condition, and ignores the value where that fails.
    pub fn masked(domain: &Domain, value: &Node, mask: &Node) -> Result<Self> {
        let mut job = Self::new(domain, &[value, mask])?;
        for part in [&mut job.plan.general].into_iter().chain(&mut job.plan.interior) {
            part.mask = Some(part.results[1]);
        }
        Ok(job)
    }

    /// The job that writes nodes to arrays of the domain's shape, and counts where each of
    /// `tallies` holds, in the `u64`s at `counters`.
    pub fn storing(
        domain: &Domain,
        stores: &[(Node, Strided)],
        tallies: &[Node],
        counters: u64,
    ) -> Result<Self> {
        Self::plan(domain, Request { stores, tallies, counters, ..Request::default() })
    }

    /// The job that runs a loop, and then writes its stand-ins to arrays of the domain's shape.
    pub fn looping(
        domain: &Domain,
        looping: Looping<'_>,
        stores: &[(Node, Strided)],
    ) -> Result<Self> {
        Self::plan(domain, Request { stores, looping: Some(looping), ..Request::default() })
    }

    fn plan(domain: &Domain, request: Request<'_>) -> Result<Self> {
        let mut axes: Axes = domain.shape().iter().map(|&len| Axis::new(len)).collect();
        request.unrolled.into_iter().for_each(|axis| axes[axis] = Axis::new(1));
        let mut planner = Planner::new(domain, axes, request.stores);
        let counters =
            (!request.tallies.is_empty()).then(|| planner.arguments.address(request.counters));
        let general = request.part(&mut planner, domain, counters.unwrap_or(0))?;

        if let Some(axis) = planner.stacked_axis
            && (1..=MOST_UNROLLED).contains(&(domain.shape()[axis] * request.stores.len()))
            && request.unrolled.is_none()
            && request.looping.is_none()
            && let Ok(job) = Self::plan(domain, Request { unrolled: Some(axis), ..request })
        {
            return Ok(job);
        }
        planner.arguments.check()?;

        let mut plan = Plan { general, interior: None };
        if planner.has_border {
            let shared = (planner.arguments.clone(), planner.axes.clone());
            planner.start_interior(&plan.general);
            let interior = request.part(&mut planner, domain, counters.unwrap_or(0))?;
            let is_empty = planner.axes.iter().any(|axis| axis.interior.is_empty());
            match is_empty || planner.arguments.check().is_err() {
                true => (planner.arguments, planner.axes) = shared,
                false => plan.interior = Some(interior),
            }
        }

        let Planner { mut axes, mut arguments, overlap, .. } = planner;
        let is_renumbered = axes.iter().any(|axis| axis.is_named);
        let kept = simplify(&mut axes, &mut arguments.accesses, !request.stores.is_empty());
        if is_renumbered {
            plan.renumber_axes(&kept);
        }
        let len = axes.iter().map(|axis| axis.len).product();
        let (accesses, device) = (arguments.accesses, domain.device());
        Ok(Self { plan, arguments: arguments.words, accesses, axes, overlap, device, len })
    }

    /// The address of an access's element whose coordinates are all 0.
    pub fn address(&self, access: &Access) -> u64 {
        self.arguments[access.argument]
    }

    /// The last axis, along which a row's elements lie.
    pub fn columns(&self) -> &Axis {
        &self.axes[self.axes.len() - 1]
    }
}

impl<'graph> Request<'graph> {
    fn part(self, planner: &mut Planner<'graph>, domain: &Domain, counters: usize) -> Result<Part> {
        let copies = self.unrolled.map_or(1, |axis| domain.shape()[axis]);
        let frames: SmallVec<[_; 1]> = (0..copies)
            .map(|copy| planner.own_frame(self.unrolled.map(|axis| (axis, copy))))
            .collect();

        // A read is compared with the stores' accesses, so those come first.
        let mut stores = SmallVec::<[_; 2]>::new();
        for &frame in &frames {
            stores.extend(
                self.stores
                    .iter()
                    .map(|(node, output)| (planner.write(output, frame), node, frame)),
            );
        }
        if let Some(looping) = self.looping {
            planner.repeat(looping, frames[0])?;
        }
        let mut values = SmallVec::<[_; 2]>::new();
        for &(_, node, frame) in &stores {
            values.push(planner.value(node, frame)?);
        }
        let mut tallies = Vec::new();
        for &frame in &frames {
            for (nth, node) in self.tallies.iter().enumerate() {
                tallies.push((nth, planner.value(node, frame)?));
            }
        }
        for (nth, value) in tallies {
            planner.emit(value, Action::Tally { argument: counters, nth, value });
        }
        for (&(access, ..), value) in stores.iter().zip(values) {
            planner.emit(value, Action::Store { access, value });
        }
        let results = self.results.iter().map(|node| planner.value(node, frames[0]));
        let results = results.collect::<Result<_>>()?;
        planner.finish_part(results)
    }
}
