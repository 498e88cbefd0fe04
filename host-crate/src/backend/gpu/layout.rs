//! What a kernel assumes about a job's arrays: which strides are short, and what is aligned.

use selp_kernels::kernels::position::Divisor;
use smallvec::SmallVec;

use super::lanes::{Lanes, PACKET_BYTES};
use crate::Result;
use crate::error::fail;
use crate::plan::{Access, Job};

/// A stride up to this is part of the kernel, so that its lanes need no address of their own.
const MOST_KNOWN_STRIDE: usize = 4;
/// A kernel's parameters may have 4 KiB, of which this leaves a sink 256 bytes.
const MOST_ARGUMENTS: usize = 480;

/// With a plan, this decides a kernel's text.
#[derive(Debug, Hash)]
pub(super) struct Layout {
    pub lanes: Lanes,
    /// Whether the lanes are in the job's interior.
    pub is_interior: bool,
    /// One for each access.
    pub patterns: SmallVec<[Pattern; 4]>,
    /// For each axis after the first: the argument at which its [`Divisor`] starts. That has its
    /// length negated, its multiplier and its shift.
    pub divisors: SmallVec<[u16; 2]>,
    /// Whether indices are divided in 32 bits.
    pub is_narrow: bool,
}

/// How a kernel reaches one array.
#[derive(Clone, Debug, Hash)]
pub(super) struct Pattern {
    pub argument: u16,
    pub is_flat: bool,
    pub strides: SmallVec<[Stride; 2]>,
    /// The most elements that one instruction moves.
    pub width: u8,
    /// How far past a multiple of `width` the element of each anchor is.
    pub phase: u8,
    /// An earlier access that has another channel of the same pixels, and how far past that this
    /// one is. The two then share their loads.
    pub beside: Option<(u16, i8)>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Stride {
    /// In elements.
    Known(i8),
    /// The argument that has it, in bytes.
    Argument(u16),
}

/// Where threads' first lanes can be along one axis: at `start`, plus any multiple of `step`.
#[derive(Clone, Copy)]
pub(super) struct Starts {
    pub start: u64,
    pub step: u32,
}

impl Layout {
    /// The layout, and the kernel's arguments: the job's own, and then the strides and divisors.
    ///
    /// A [`Lanes::Line`] counts `columns` in row-major order, and has no use for `rows`.
    pub fn new(
        job: &Job,
        lanes: Lanes,
        is_interior: bool,
        [rows, columns]: [Starts; 2],
    ) -> Result<(Self, Arguments)> {
        let mut arguments =
            Arguments { words: SmallVec::from_slice(&job.arguments), own: job.arguments.len() };
        let is_narrow = job.axes.len() > 1 && job.len < 1 << 31;
        let divisors =
            job.axes[1..].iter().map(|axis| arguments.divisor(axis.len, is_narrow)).collect();
        let pattern = |(nth, access): (usize, &Access)| {
            let strides = strides(access, lanes, &mut arguments);
            let (width, phase) = alignment(job, access, &strides, lanes, [rows, columns]);
            let (argument, is_flat) = (access.argument as u16, access.is_flat);
            Pattern { argument, is_flat, strides, width, phase, beside: beside(job, nth) }
        };
        let patterns = job.accesses.iter().enumerate().map(pattern).collect();
        if arguments.words.len() > MOST_ARGUMENTS {
            fail!(
                Argument,
                "one kernel can have {MOST_ARGUMENTS} arrays, scalars and strides, and this one has {}",
                arguments.words.len()
            );
        }
        // PTX has no empty parameter.
        arguments.words.extend(arguments.words.is_empty().then_some(0));
        Ok((Self { lanes, is_interior, patterns, divisors, is_narrow }, arguments))
    }
}

pub(super) struct Arguments {
    pub words: SmallVec<[u64; 24]>,
    /// How many are the job's own.
    own: usize,
}

impl Arguments {
    /// Where these words are. They are added unless they are there.
    fn place(&mut self, words: &[u64]) -> u16 {
        let found = self.words[self.own..].windows(words.len()).position(|there| there == words);
        found.map_or_else(
            || {
                self.words.extend_from_slice(words);
                self.words.len() - words.len()
            },
            |at| self.own + at,
        ) as u16
    }

    fn divisor(&mut self, len: usize, is_narrow: bool) -> u16 {
        let (narrow, wide) = (|| Divisor::new(len as u32), Divisor::new(len as u64));
        let multiplier = if is_narrow { narrow().multiplier.into() } else { wide.multiplier };
        self.place(&[wide.len.wrapping_neg(), multiplier, wide.shift.into()])
    }
}

fn strides(access: &Access, lanes: Lanes, arguments: &mut Arguments) -> SmallVec<[Stride; 2]> {
    let count = access.strides.len();
    let stride = |(axis, &stride): (usize, &isize)| {
        let most = match (count - axis, lanes) {
            (1, _) => MOST_KNOWN_STRIDE,
            (2, Lanes::Patch { .. }) => 1,
            _ => 0,
        };
        match stride.unsigned_abs() <= most {
            true => Stride::Known(stride as i8),
            false => {
                Stride::Argument(arguments.place(&[(stride * access.dtype.size() as isize) as u64]))
            }
        }
    };
    access.strides.iter().enumerate().map(stride).collect()
}

/// A [`Pattern`]'s width and phase. The address of an anchor moves by the multiples of some
/// distances, and a packet can be as wide as a power of two that divides them all.
fn alignment(
    job: &Job,
    access: &Access,
    strides: &[Stride],
    lanes: Lanes,
    [rows, columns]: [Starts; 2],
) -> (u8, u8) {
    let size = access.dtype.size() as u64;
    let (mut first, mut distances) = (job.address(access) / size, u64::from(PACKET_BYTES) / size);
    for (axis, (&stride, class)) in access.strides.iter().zip(strides).rev().enumerate() {
        let Starts { start, step } = match (axis, lanes, class) {
            (0, Lanes::Line { run, .. }, Stride::Known(_)) if !access.is_flat => {
                Starts { start: 0, step: run }
            }
            (0, _, Stride::Known(_)) => columns,
            (1, Lanes::Patch { .. }, Stride::Known(_)) => rows,
            // Only a neighbour moves a flat access along an outer axis.
            (1.., Lanes::Line { .. }, _)
                if access.is_flat && !job.plan.general.reads_neighbors() =>
            {
                continue;
            }
            _ => Starts { start: 0, step: 1 },
        };
        first = first.wrapping_add(start.wrapping_mul(stride as u64));
        distances |= u64::from(step).wrapping_mul(stride as u64);
    }
    // Views at odd offsets are common, so they share kernels by having no phase.
    if job.axes.len() == 1 && access.step() == 1 {
        distances |= first;
    }
    let width = 1 << distances.trailing_zeros();
    (width as u8, (first % width) as u8)
}

fn beside(job: &Job, nth: usize) -> Option<(u16, i8)> {
    let access = &job.accesses[nth];
    let channels = access.step().unsigned_abs();
    if access.is_store || !(2..=MOST_KNOWN_STRIDE).contains(&channels) {
        return None;
    }
    job.accesses[..nth].iter().zip(0..).find_map(|(earlier, position)| {
        let bytes = job.address(access).wrapping_sub(job.address(earlier)) as i64;
        let distance = bytes / access.dtype.size() as i64;
        let is_alike = !earlier.is_store
            && (earlier.dtype, &earlier.strides) == (access.dtype, &access.strides);
        (is_alike && distance.unsigned_abs() < channels as u64)
            .then_some((position, distance as i8))
    })
}
