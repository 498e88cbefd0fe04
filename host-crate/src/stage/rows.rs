//! Reducers along short rows, as part of the kernel that stores what is made of them.

use selp_kernels::device::WARP;
use selp_kernels::kernels::rows::LANES;
use selp_kernels::scalar::sums::{Merge, Statistic};

use super::{Frontier, results_of};
use crate::array::{Backend, Strided};
use crate::graph::operations::{Role, table};
use crate::graph::{Domain, Finished, Measure, Node, Over, Source, Work};
use crate::plan::{Job, Overlap};
use crate::sink::store::store_rows;
use crate::{DType, Result};

/// What a thread may load at once, and the copies of steps that it may have.
const MOST_LOADED_BYTES: usize = 256;
const MOST_COPIES: usize = 2048;

/// Stores with no stage run beforehand, if a GPU can. It says whether it did.
pub(super) fn store_if_by_rows(domain: &Domain, stores: &[(Node, Strided)]) -> Result<bool> {
    if stores.iter().any(|(node, _)| node.has_stages())
        && let Backend::Cuda(gpu) = domain.device().backend()
        && let Some(job) = job_by_rows(domain, stores)
    {
        return store_rows(gpu, &job, domain.shape()).map(|()| true);
    }
    Ok(false)
}

/// The job that stores with a warp for each row, if all stages are reducers that it can hold.
pub(crate) fn job_by_rows(domain: &Domain, stores: &[(Node, Strided)]) -> Option<Job> {
    let roots = stores.iter().map(|(node, _)| node);
    let (&len, outer) = domain.shape().split_last()?;
    let lanes = len.div_ceil(WARP as usize);
    // A job walks its elements in the order of its outputs, which must keep the rows together.
    let is_in_order =
        |(_, output): &(_, Strided)| output.strides.iter().chain(&[1]).is_sorted_by(|a, b| a >= b);
    if lanes > LANES[1] as usize || domain.len() == 0 || !stores.iter().all(is_in_order) {
        return None;
    }
    let mut domain = domain.clone();
    let along_rows = Over::Axes(outer.iter().map(|_| false).chain([true]).collect());
    for node in Frontier::of(roots, results_of(&mut domain), |_| true).pending {
        let stage = node.as_stage().filter(|stage| *stage.shape == *domain.shape())?;
        let Work::Reduce(measure, over) = &stage.work else { return None };
        let output = reduced(*measure, node.operands(), len).filter(|_| *over == along_rows)?;
        let finished =
            Finished { outputs: vec![output], is_of_own_row: true, ..Finished::default() };
        results_of(&mut domain).insert(&node, finished);
    }
    let job = Job::storing(&domain, stores, &[], 0).ok()?;
    let fits = job.plan.general.cost().fits(lanes, MOST_LOADED_BYTES, MOST_COPIES);
    let is_whole = job.len == domain.len() && job.overlap != Overlap::Crossing;
    (fits && is_whole && job.plan.general.reduces_rows()).then_some(job)
}

/// The output of a stage with these operands, for rows of `len`.
fn reduced(measure: Measure, operands: &[Node], len: usize) -> Option<Node> {
    let present = &operands[1];
    // An operation on what is known would run at once, as if for one element.
    let across = |row, value: &Node| {
        let value = present.select(value, &Node::whole(0, value.dtype()));
        value.known().is_none().then(|| Node::apply(row, [&value]))
    };
    let count = || match present.known() {
        Some(is_present) => Some(Node::number(u64::from(is_present.get::<bool>()) * len as u64)),
        None => across(&table::row_total, &Node::constant(1u64)),
    };
    let sum =
        || across(&table::row_sum, Some(&operands[0]).filter(|value| value.dtype() == DType::F32)?);
    Some(match measure {
        Measure::Words(Merge::Add) => across(&table::row_total, &operands[0])?,
        Measure::Words(Merge::Greatest) => {
            across(&table::row_greatest, narrowest(&operands[0]))?.cast(DType::U64)
        }
        Measure::Sums(Statistic::Head, _) => count()?,
        Measure::Sums(Statistic::Sum, DType::F32) => sum()?.cast(DType::F32),
        Measure::Sums(Statistic::Mean, DType::F32) => {
            Node::apply(&table::div, [&sum()?, &count()?.cast(DType::F64)]).cast(DType::F32)
        }
        _ => return None,
    })
}

/// The `u32` that a word was cast from, if there is one.
fn narrowest(word: &Node) -> &Node {
    match word.source() {
        Source::Apply(operation, from)
            if operation.op.row().role == Role::cast && from[0].dtype() == DType::U32 =>
        {
            &from[0]
        }
        _ => word,
    }
}
