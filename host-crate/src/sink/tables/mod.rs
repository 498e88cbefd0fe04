//! The sinks that reduce elements into many slots, and the tables that they fill.

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
mod lines;

use rayon::prelude::*;
pub(crate) use selp_kernels::kernels::formula::Lines;
use selp_kernels::kernels::tables::narrowing::Narrowing;
use selp_kernels::kernels::tables::ranks::{self, Ranking};
use selp_kernels::kernels::tables::scatter::{self, Scattering};
use selp_kernels::kernels::tables::{Items, Rounding, Table};
use selp_kernels::scalar::sums::{Fold, Form, GreatestWord, RealSums, Record, Statistics, WordSum};

use super::slots::Rows;
use crate::array::Backend;
use crate::error::fail;
use crate::plan::Job;
use crate::{Array, Device, Result};

/// The terms that a table's words have room for between two passes of carries.
const MOST_PENDING: u64 = 1 << 30;
/// The items that repay handing them to another thread.
const ITEMS_IN_TASK: usize = 1 << 10;
/// A CPU thread holds a line of up to so many keys.
const LONGEST_ON_CPU: u64 = 1 << 16;

/// A fold that has kernels.
pub(crate) trait CompiledFold: Fold {
    /// From the most lanes to the fewest.
    #[cfg(feature = "cuda")]
    const SINKS: [crate::backend::gpu::SpacedSink; 2];
}

macro_rules! compiled_folds {
    ($($name:literal: $fold:ty, $blocks:literal;)*) => {$(
        impl CompiledFold for $fold {
            #[cfg(feature = "cuda")]
            const SINKS: [crate::backend::gpu::SpacedSink; 2] = gpu::fold_sinks([
                crate::cuda::ptx!(concat!("fold_", $name, "_x16")),
                crate::cuda::ptx!(concat!("fold_", $name, "_x4")),
            ]);
        }
    )*};
}
selp_kernels::folds!(compiled_folds);

/// Items that have a kernel.
pub(crate) trait CompiledItems: Items {
    #[cfg(feature = "cuda")]
    const PTX: crate::cuda::Ptx;
}

macro_rules! compiled_items {
    ($($items:ty: $name:literal),*) => {$(
        impl CompiledItems for $items {
            #[cfg(feature = "cuda")]
            const PTX: crate::cuda::Ptx = crate::cuda::ptx!($name);
        }
    )*};
}
compiled_items!( Rounding: "table_rounding", Narrowing: "table_narrowing", selp_kernels::kernels::pairs::Closing: "pairs_closing");

/// # Safety
/// The addresses are on `device`, and are as `items` describes them.
pub(crate) unsafe fn run_items(device: &Device, items: impl CompiledItems) -> Result<()> {
    // SAFETY: the caller's contract, and each item runs once.
    unsafe {
        match device.backend() {
            _ if items.count() == 0 => {}
            Backend::Cpu => (0..items.count())
                .into_par_iter()
                .with_min_len(ITEMS_IN_TASK)
                .for_each(|item| items.run(item)),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu::run_items(gpu, items)?,
        }
    }
    Ok(())
}

/// A table, and its memory.
pub(crate) struct Records {
    pub words: Array<i64>,
    pub table: Table,
    /// No word has had more terms than this since its carries were passed on.
    pending: u64,
}

impl Records {
    pub fn new(device: &Device, slots: usize, record: Record) -> Result<Self> {
        let entries = slots.saturating_mul(record.words() as usize);
        if entries >= 1 << 31 {
            fail!(
                OutOfMemory,
                "exact sums for {slots} results would take {} GiB, and a table may have 16",
                entries >> 27
            );
        }
        // One word at least, as even a slot that is nodata is read.
        let words = device.zeros(&[entries.max(1)])?;
        Ok(Self {
            table: Table { address: words.raw.address, slots: slots as u32, record },
            words,
            pending: 0,
        })
    }

    fn make_room(&mut self, terms: u64) -> Result<()> {
        if self.pending + terms > MOST_PENDING {
            // SAFETY: the table is ours.
            unsafe { run_items(self.words.device(), Rounding(self.table, Statistics::default()))? };
            self.pending = 0;
        }
        self.pending += terms;
        Ok(())
    }

    /// The words, with their carries passed on, so that those of many tables can be added.
    pub fn download(mut self) -> Result<Vec<i64>> {
        self.make_room(MOST_PENDING + 1)?;
        self.words.download()
    }

    /// Merges each element of some `rows` of a job into the record of its slot. The job's results
    /// are the slot and the bits of a term, which is within the record's range. The slot `first_slot`
    /// is the table's first, and a slot outside the table is passed over.
    ///
    /// # Safety
    /// The rows are inside the job, which is on the table's device.
    pub unsafe fn scatter(
        &mut self,
        job: &Job,
        rows: Rows,
        first_slot: u32,
        form: Form,
        counts: bool,
    ) -> Result<()> {
        let (lanes, table) = (scatter::LANES as u64, self.table);
        let (strips, most) =
            (if rows.width == 0 { 0 } else { rows.strips(lanes) }, MOST_PENDING / lanes);
        for first in (0..strips).step_by(most as usize) {
            let strips = [first, strips.min(first + most)];
            self.make_room((strips[1] - strips[0]) * lanes)?;
            let own = Scattering {
                rows,
                strips,
                table,
                first_slot,
                copied: [0; 2],
                copies: 1,
                form,
                weight: counts.into(),
            };
            // SAFETY: the caller's contract, and the table has room for so many terms.
            unsafe {
                match job.device.backend() {
                    Backend::Cpu => cpu::scatter(job, own),
                    #[cfg(feature = "cuda")]
                    Backend::Cuda(gpu) => gpu::scatter(gpu, job, own)?,
                }
            }
        }
        Ok(())
    }

    /// Merges each line of a job into a record, from the slot `first_slot` on. The job's results
    /// are a value and whether it is present.
    ///
    /// # Safety
    /// The lines are the job's, which is on the table's device. The table has `F`'s records, and a
    /// slot for each line.
    pub unsafe fn fold<F: CompiledFold>(
        &mut self,
        job: &Job,
        lines: Lines,
        first_slot: u32,
    ) -> Result<()> {
        // A thread adds its records, and not its terms.
        self.make_room(lines.len.div_ceil(16).min(MOST_PENDING))?;
        // SAFETY: the caller's contract.
        unsafe { fold::<F>(job, lines, Destination::Table(self.table, first_slot)).map(drop) }
    }

    /// # Safety
    /// The statistics' arrays are on the table's device, and have an element for each slot.
    pub unsafe fn round(self, statistics: Statistics) -> Result<()> {
        // SAFETY: the caller's contract, and the table is spent.
        unsafe { run_items(self.words.device(), Rounding(self.table, statistics)) }
    }
}

/// Where the records of lines go.
#[derive(Clone, Copy)]
enum Destination {
    /// Into a table, from this slot on.
    Table(Table, u32),
    Rounded(Statistics),
}

/// Writes the statistics of each line of a job, as [`Records::fold`] and [`Records::round`] would.
///
/// # Safety
/// The lines are the job's, and the statistics' arrays are on its device with an element for each.
pub(crate) unsafe fn fold_whole<F: CompiledFold>(
    job: &Job,
    lines: Lines,
    statistics: Statistics,
) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        if fold::<F>(job, lines, Destination::Rounded(statistics))? {
            return Ok(());
        }
        let mut records = Records::new(&job.device, lines.count() as usize, F::RECORD)?;
        records.fold::<F>(job, lines, 0)?;
        records.round(statistics)
    }
}

/// Gives false, and does nothing, if records are to be rounded at once but lines are best shared.
unsafe fn fold<F: CompiledFold>(job: &Job, lines: Lines, destination: Destination) -> Result<bool> {
    // SAFETY: the callers' contracts.
    unsafe {
        match job.device.backend() {
            _ if job.len == 0 => Ok(true),
            Backend::Cpu => Ok(cpu::fold::<F>(job, lines, destination)),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu::fold::<F>(gpu, job, lines, destination),
        }
    }
}

/// The longest line that [`rank`] takes.
pub(crate) fn longest_ranked(device: &Device) -> u64 {
    if device.is_gpu() { ranks::LONGEST } else { LONGEST_ON_CPU }
}

/// Finds a quantile of each line of a job, whose results are a key and whether it is present.
///
/// # Safety
/// The lines are the job's, and no longer than [`longest_ranked`]. The arrays are on its device.
pub(crate) unsafe fn rank(job: &Job, lines: Lines, ranking: Ranking) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match job.device.backend() {
            _ if job.len == 0 => {}
            Backend::Cpu if ranking.key_bits > 32 => cpu::rank::<u64>(job, lines, ranking),
            Backend::Cpu => cpu::rank::<u32>(job, lines, ranking),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu::rank(gpu, job, lines, ranking)?,
        }
    }
    Ok(())
}
