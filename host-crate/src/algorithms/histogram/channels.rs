//! The histogram of one channel, or of several that are interleaved.

use std::fmt;
use std::sync::Arc;

use selp_kernels::scalar::bins::{NO_SLOT, TALLIES};
use smallvec::SmallVec;

use super::bins::{Method, Parameters, Rule};
use super::samples::Checked;
use super::totals::Totals;
use super::{Bins, Counts, Samples};
use crate::error::fail;
use crate::graph::Node;
use crate::graph::operations::table;
use crate::sink::slots::{Counters, MOST_CHANNELS, Rows, unmapped};
use crate::value::Raw;
use crate::{Array, DType, Device, Formula, Operations, Result, scalar};

type PerChannel<T> = SmallVec<[T; MOST_CHANNELS]>;

/// Counts on a device, to which more samples can be added.
///
/// ```
/// use selp::histogram::{Bins, Histogram, Samples};
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let rgba = device.upload(&[0u8, 200, 90, 255, 10, 100, 250, 255])?;
///
/// let halves = Bins::even(2, 0..256)?;
/// let channels = [Some(&halves), Some(&halves), Some(&halves), None];
/// let mut histogram = Histogram::interleaved(&device, &channels)?;
/// histogram.add(&rgba)?;
/// histogram.add(Samples::new(&rgba).filter(rgba.ge(100)))?;
///
/// let [red, green, blue] = &histogram.download_channels()?[..] else { unreachable!() };
/// assert_eq!([&red.bins, &green.bins, &blue.bins], [&[2, 0], &[2, 2], &[1, 2]]);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Histogram {
    channels: PerChannel<Option<Bins>>,
    /// The slots of each active channel, one after another.
    totals: Totals,
}

/// An active channel.
struct Channel<'a> {
    /// Its place in a pixel.
    position: usize,
    bins: &'a Bins,
    first_counter: u32,
}

impl Samples<'_> {
    /// Counts them, in one kernel that never stores them. It does not wait for the GPU.
    pub fn histogram(&self, bins: &Bins) -> Result<Histogram> {
        let samples = self.check(&[])?;
        let mut histogram = Histogram::new(&samples.domain.device(), bins)?;
        histogram.add_checked(&samples)?;
        Ok(histogram)
    }
}

impl Histogram {
    /// A histogram of one channel, with no samples yet.
    pub fn new(device: &Device, bins: &Bins) -> Result<Self> {
        Self::interleaved(device, &[Some(bins)])
    }

    /// A histogram of pixels with one to four interleaved channels, with no samples yet. Each
    /// channel has its own bins, or `None` if it is not counted.
    pub fn interleaved(device: &Device, channels: &[Option<&Bins>]) -> Result<Self> {
        if channels.len() > MOST_CHANNELS {
            fail!(Argument, "a pixel may have {MOST_CHANNELS} channels, not {}", channels.len());
        }
        let counters: u32 = channels.iter().flatten().map(|bins| bins.slots()).sum();
        if counters == 0 {
            fail!(Argument, "a histogram needs a channel that has bins");
        }
        let channels = channels.iter().map(|bins| bins.cloned()).collect();
        Ok(Self { channels, totals: Totals::new(device, counters as usize)? })
    }

    /// The device that holds the counts.
    pub fn device(&self) -> &Device {
        self.totals.counts.device()
    }

    /// Counts more samples, in one kernel that never stores them. It does not wait for the GPU.
    ///
    /// The samples, or each row of their region, are whole pixels.
    pub fn add<'a>(&mut self, samples: impl Into<Samples<'a>>) -> Result<()> {
        self.add_checked(&samples.into().check(&[])?.on(self.device())?)
    }

    fn add_checked(&mut self, samples: &Checked) -> Result<()> {
        let (rows, channels) = (samples.rows, self.channels.len() as u64);
        if !rows.width.is_multiple_of(channels) {
            fail!(Shape, "{} samples are not whole pixels of {channels} channels", rows.width);
        }
        if samples.len() == 0 {
            return Ok(());
        }
        // A sample's channel follows from its index. Where a stride shifts that, rows take turns.
        let turns = if rows.stride.is_multiple_of(channels) { 1 } else { channels };
        for turn in 0..turns.min(rows.count) {
            let (start, count) =
                (rows.start + turn * rows.stride, (rows.count - turn).div_ceil(turns));
            let (slot, slots, counters) = self.slot(samples, (start % channels) as usize)?;
            let rows = Rows { start, count, stride: rows.stride * turns, ..rows };
            // SAFETY: the rows are among those that were checked, and `slot` made the counters.
            unsafe { self.totals.add(&samples.job(slot, None)?, rows, slots, counters)? };
        }
        Ok(())
    }

    /// Adds the counts of a histogram with equal bins, which may be on another device.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.channels != other.channels {
            fail!(Argument, "histograms with different bins cannot merge: {self:?}, and {other:?}");
        }
        self.totals.merge(&other.totals)
    }

    /// Sets every count to zero. It does not wait for the GPU.
    pub fn clear(&mut self) -> Result<()> {
        self.totals.clear()
    }

    /// The counts of a histogram with one active channel. It waits for the GPU.
    pub fn download(&self) -> Result<Counts> {
        if self.active().count() > 1 {
            fail!(Argument, "the histogram has several channels: use `download_channels`");
        }
        Ok(Counts::from_slots(self.totals.counts.download()?))
    }

    /// The counts of each active channel. It waits for the GPU.
    pub fn download_channels(&self) -> Result<Vec<Counts>> {
        let download = |Channel { bins, first_counter, .. }| {
            let counters = first_counter as usize..(first_counter + bins.slots()) as usize;
            Ok(Counts::from_slots(self.totals.counts.slice(counters)?.download()?))
        };
        self.active().map(download).collect()
    }

    /// The counts in the bins of the `nth` active channel, as an array on the device. `C` is
    /// usually `u32` or `u64`, and a count that does not fit it is an error.
    pub fn to_array<C: scalar::Integer + scalar::Number>(&self, nth: usize) -> Result<Array<C>> {
        let Some(Channel { bins, first_counter, .. }) = self.active().nth(nth) else {
            fail!(Argument, "there is no active channel {nth}, counting from 0");
        };
        let first = first_counter as usize + 1;
        let counts = self.totals.counts.slice(first..first + (bins.slots() - TALLIES) as usize)?;
        let most = C::DTYPE.integer_range().map_or(0, |range| range.1 as u64);
        if self.totals.bound > most && counts.gt(most).count()? > 0 {
            fail!(Overflow, "a bin has more than {most} samples, which {} cannot hold", C::DTYPE);
        }
        counts.cast().eval()
    }

    fn active(&self) -> impl Iterator<Item = Channel<'_>> {
        let mut counters = 0;
        self.channels.iter().enumerate().filter_map(move |(position, bins)| {
            let (bins, first_counter) = (bins.as_ref()?, counters);
            counters += bins.slots();
            Some(Channel { position, bins, first_counter })
        })
    }

    /// Each sample's slot, the number of slots, and where their counts go. A pixel starts at each
    /// index that leaves `phase` over the number of channels.
    pub(crate) fn slot(
        &mut self,
        samples: &Checked,
        phase: usize,
    ) -> Result<(Node, u32, Counters)> {
        let mut counters = unmapped(&mut self.totals.counts);
        let dtype = samples.values.dtype();
        let map_len = self.map_len(dtype);
        let method = if map_len.is_some() { Method::ByValue } else { Method::BySlot };
        let mut placed = PerChannel::new();
        for (nth, Channel { position, bins, first_counter }) in self.active().enumerate() {
            let rule = bins.rule(dtype, method)?;
            let parameters = rule.parameters(self.device())?;
            let (mut first_slot, mut slots) = (first_counter, bins.slots());
            if let Some(map_len) = map_len {
                counters.counters[nth] =
                    counters.counters[nth].wrapping_add(first_counter as usize);
                counters.maps[nth] = rule.tables(self.device())?[0].start as *const u32;
                counters.map_len = map_len;
                (first_slot, slots) = (nth as u32 * map_len, map_len);
            }
            let position = ((position + phase) % self.channels.len()) as u32;
            placed.push(Placed { position, rule, parameters, first_slot, slots });
        }
        let slots = placed.iter().map(|channel| channel.slots).sum();
        Ok((slot(samples, &placed, self.channels.len() as u32), slots, counters))
    }

    /// The values of a type and nodata, if it is quicker to count those than to find each bin.
    fn map_len(&self, samples: DType) -> Option<u32> {
        let has_many_bins = || self.active().all(|channel| channel.bins.count() >= 1 << 16);
        (samples.size() == 1 || samples.size() == 2 && has_many_bins())
            .then(|| (1 << (8 * samples.size())) + 1)
    }
}

/// An active channel, as one kernel counts it.
struct Placed {
    /// What its samples' indices leave over the number of channels.
    position: u32,
    rule: Arc<Rule>,
    parameters: Parameters,
    first_slot: u32,
    slots: u32,
}

/// The slot among those of all channels. Channels whose rules have one form share its code, and
/// each sample picks its parameters.
fn slot(samples: &Checked, active: &[Placed], channels: u32) -> Node {
    let position = (channels > 1)
        .then(|| Node::apply(&table::channel_of, [&Node::index(), &Node::constant(channels)]));
    let pick = |channel: &Placed, own: &Node, otherwise: &Node| match &position {
        Some(position) => Node::apply(&table::eq, [position, &Node::constant(channel.position)])
            .select(own, otherwise),
        None => own.clone(),
    };
    let by_channel = |among: &[&Placed], of: &dyn Fn(&Placed) -> Node| {
        among[1..]
            .iter()
            .fold(of(among[0]), |otherwise, channel| pick(channel, &of(channel), &otherwise))
    };

    let mut slots: PerChannel<Node> = SmallVec::new();
    for (nth, channel) in active.iter().enumerate() {
        let is_alike = |other: &Placed| other.rule.form == channel.rule.form;
        if let Some(earlier) = active[..nth].iter().position(is_alike) {
            slots.push(slots[earlier].clone());
            continue;
        }
        let alike: PerChannel<_> = active.iter().filter(|other| is_alike(other)).collect();
        let parameters: Parameters = (0..channel.parameters.len())
            .map(|nth| by_channel(&alike, &|channel| channel.parameters[nth].clone()))
            .collect();
        slots.push(channel.rule.form.slot(&samples.values.value, &parameters));
    }
    let others = active.iter().zip(&slots).filter(|(_, own)| own.id() != slots[0].id());
    let mut slot = others.fold(slots[0].clone(), |slot, (channel, own)| pick(channel, own, &slot));

    if let Some(valid) = &samples.values.valid {
        let all: PerChannel<_> = active.iter().collect();
        slot = valid
            .select(&slot, &by_channel(&all, &|channel| Node::scalar(Raw::of(channel.slots - 1))));
    }
    if channels == 1 {
        return slot;
    }
    let (mut is_counted, mut first) = (Node::constant(0u32), Node::constant(NO_SLOT));
    for channel in active {
        is_counted = pick(channel, &Node::constant(1u32), &is_counted);
        first = pick(channel, &Node::scalar(Raw::of(channel.first_slot)), &first);
    }
    Node::apply(&table::place_slot, [&slot, &is_counted, &first])
}

impl fmt::Debug for Histogram {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.channels[..] {
            [Some(bins)] => write!(formatter, "{bins:?}"),
            channels => write!(formatter, "{channels:?}"),
        }?;
        write!(formatter, " on {}", self.device())
    }
}
