//! Each lane's coordinates and elements, and the packets that move them.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::lanes::{Lanes, Place};
use super::layout::{Layout, Pattern, Stride};
use super::writer::{Word, Words, Writer, mismatch, word_shape};
use crate::{DType, Result};

/// An element, as so many past the address in a register. Those with one register can share a
/// packet.
#[derive(Clone, Copy)]
pub(super) struct Element {
    base: Word,
    offset: i64,
}

/// A thread's lanes at one marker.
pub(super) struct Thread<'a> {
    pub layout: &'a Layout,
    pub lanes: Lanes,
    /// The row-major index of the first lane.
    pub first: Word,
    /// For spaced lanes, `first` is their base, and these are the rest of their `Spaced`. For
    /// a rule, they are the words of each lane's target and then those of the source.
    pub given: &'a [Word],
}

impl Thread<'_> {
    fn anchor(&self, writer: &mut Writer, place: Place) -> Result<Word> {
        match self.lanes {
            Lanes::Spaced { .. } => {
                self.spaced(writer, Word::narrow(place.anchor), Word::wide(0), Word::wide(1))
            }
            _ => writer.advance(self.first, Word::wide(place.anchor.into()), Word::wide(1)),
        }
    }

    /// As `Spaced::index`, for a lane's number as a `u32`. The index is scaled by `size`, and added to
    /// `origin`. All but the last step are the same for each lane.
    fn spaced(&self, writer: &mut Writer, lane: Word, origin: Word, size: Word) -> Result<Word> {
        let (&[stride, first, step, last], Lanes::Spaced { inside, .. }) = (self.given, self.lanes)
        else {
            return Err(mismatch("spaced lanes"));
        };
        let (base, pitch) = (
            writer.advance(origin, self.first, size)?,
            writer.advance(Word::wide(0), stride, size)?,
        );
        let past = |writer: &mut Writer, base, positions| {
            let positions = writer.compute("u64_u32", &[positions])?[0];
            writer.advance(base, positions, pitch)
        };
        if let Word::Constant { value, .. } = lane
            && value < inside.into()
        {
            let (own, next) = (past(writer, base, first)?, past(writer, Word::wide(0), step)?);
            return writer.advance(own, Word::wide(value as i64), next);
        }
        let position = writer.advance(first, lane, step)?;
        let position = writer.compute("min_u32", &[position, last])?[0];
        past(writer, base, position)
    }

    /// As `Spaced::has`.
    pub fn has(&self, writer: &mut Writer, lane: u32) -> Result<Word> {
        match (self.given, self.lanes) {
            (&[_, first, step, last], Lanes::Spaced { inside, .. }) if lane >= inside => {
                let position = writer.advance(first, Word::narrow(lane), step)?;
                Ok(writer.compute("le_u32", &[position, last])?[0])
            }
            _ => Ok(Word::narrow(1)),
        }
    }

    /// The row-major index of a lane of a line.
    pub fn index(&self, writer: &mut Writer, lane: u32) -> Result<Word> {
        let place = self.lanes.place(lane, true);
        let anchor = self.anchor(writer, place)?;
        writer.advance(anchor, Word::wide(place.across.into()), Word::wide(1))
    }

    /// The row-major index of the lane whose number, a `u64`, is in a register.
    pub fn index_of(&self, writer: &mut Writer, lane: Word) -> Result<Word> {
        let (packet, stride) = match self.lanes {
            Lanes::Spaced { .. } => {
                let lane = writer.compute("u32_u64", &[lane])?[0];
                return self.spaced(writer, lane, Word::wide(0), Word::wide(1));
            }
            Lanes::Line { packet, packet_stride, .. } => (packet, Word::wide(packet_stride.into())),
            Lanes::Patch { columns, .. } => {
                let divisor = self.layout.divisors[self.layout.divisors.len() - 1];
                let back = writer.argument(divisor.into(), DType::U64);
                (columns, writer.compute("wrapping_neg_u64", &back)?[0])
            }
        };
        let bits = Word::narrow(packet.ilog2());
        let packets = writer.compute("shr_u64", &[lane, bits])?[0];
        let across = writer.compute("and_u64", &[lane, Word::wide(i64::from(packet) - 1)])?[0];
        let start = writer.advance(self.first, packets, stride)?;
        writer.advance(start, across, Word::wide(1))
    }

    pub fn coordinate(&self, writer: &mut Writer, lane: u32, axis: usize) -> Result<Word> {
        let last = self.layout.divisors.len();
        let place = self.lanes.place(lane, last == 0);
        let further = [place.across, place.down].get(last - axis).copied().unwrap_or(0);
        let of_anchor = self.coordinates(writer, place)?[axis];
        writer.advance(of_anchor, Word::wide(further.into()), Word::wide(1))
    }

    /// Those of a place's anchor.
    fn coordinates(&self, writer: &mut Writer, place: Place) -> Result<SmallVec<[Word; 4]>> {
        let (mut rest, mut coordinates) =
            (self.anchor(writer, place)?, SmallVec::<[Word; 4]>::new());
        let dtype = if self.layout.is_narrow { DType::U32 } else { DType::U64 };
        if self.layout.is_narrow {
            rest = writer.compute("u32_u64", &[rest])?[0];
        }
        for &divisor in self.layout.divisors.iter().rev() {
            let [back, multiplier, shift] = [(0, dtype), (1, dtype), (2, DType::U32)]
                .map(|(nth, dtype)| writer.argument(usize::from(divisor) + nth, dtype)[0]);
            let quotient =
                writer.compute(&format!("quotient_{dtype}"), &[rest, multiplier, shift])?[0];
            coordinates.insert(0, writer.advance(rest, quotient, back)?);
            rest = quotient;
        }
        coordinates.insert(0, rest);
        for coordinate in coordinates.iter_mut().filter(|_| self.layout.is_narrow) {
            *coordinate = writer.compute("u64_u32", &[*coordinate])?[0];
        }
        Ok(coordinates)
    }

    /// The pattern whose addresses an access uses, and how far past its elements the access's are.
    pub fn pattern(&self, access: usize) -> (usize, i64) {
        let beside = self.layout.patterns[access].beside;
        beside.map_or((access, 0), |(earlier, distance)| (earlier.into(), distance.into()))
    }

    /// A lane's element of an access, `shift` away from its own.
    pub fn element(
        &self,
        writer: &mut Writer,
        access: usize,
        dtype: DType,
        lane: u32,
        shift: &[(u32, i32)],
    ) -> Result<Element> {
        let (shared, mut offset) = self.pattern(access);
        let Pattern { argument, is_flat, ref strides, .. } = self.layout.patterns[shared];
        let in_bytes = |writer: &mut Writer, stride: Stride| match stride {
            Stride::Known(elements) => Word::wide(i64::from(elements) * dtype.size() as i64),
            Stride::Argument(argument) => writer.argument(argument.into(), DType::U64)[0],
        };
        let (place, last) = (self.lanes.place(lane, is_flat), strides.len() - 1);
        let mut base = writer.argument(argument.into(), DType::U64)[0];
        let (counts, steps) = match is_flat {
            true if matches!(self.lanes, Lanes::Spaced { .. }) => {
                let size = in_bytes(writer, strides[last]);
                base = self.spaced(writer, Word::narrow(place.anchor), base, size)?;
                (SmallVec::new(), &[][..])
            }
            true => ([self.anchor(writer, place)?][..].into(), &strides[last..]),
            false => (self.coordinates(writer, place)?, &strides[..]),
        };
        for (count, &stride) in counts.into_iter().zip(steps) {
            let stride = in_bytes(writer, stride);
            base = writer.advance(base, count, stride)?;
        }
        for (axis, &stride) in strides.iter().enumerate() {
            let in_lane = [place.across, place.down].get(last - axis).copied().unwrap_or(0);
            let away =
                shift.iter().find(|&&(own, _)| own as usize == axis).map_or(0, |&(_, by)| by);
            let count = i64::from(in_lane) + i64::from(away);
            if let Stride::Known(elements) = stride {
                offset += count * i64::from(elements);
            } else if count != 0 {
                let stride = in_bytes(writer, stride);
                base = writer.advance(base, Word::wide(count), stride)?;
            }
        }
        Ok(Element { base, offset })
    }
}

/// The elements that a thread loads or stores, with their values. It moves them in as few packets as
/// alignment allows, and touches no other.
#[derive(Default)]
pub(super) struct Packets(Vec<Stretch>);

/// The elements of one pattern that share a register, by their offsets.
struct Stretch {
    pattern: usize,
    dtype: DType,
    base: Word,
    values: BTreeMap<i64, Words>,
}

impl Packets {
    fn find(&self, pattern: usize, element: Element) -> Option<usize> {
        self.0
            .iter()
            .rposition(|stretch| (stretch.pattern, stretch.base) == (pattern, element.base))
    }

    /// Adds an element, with the value to store, or none for a load. Gives its stretch.
    pub fn add(&mut self, pattern: usize, dtype: DType, element: Element, value: Words) -> usize {
        let nth = self.find(pattern, element).unwrap_or_else(|| {
            self.0.push(Stretch { pattern, dtype, base: element.base, values: BTreeMap::new() });
            self.0.len() - 1
        });
        self.0[nth].values.insert(element.offset, value);
        nth
    }

    /// The value that was loaded for an element of this stretch.
    pub fn value(&self, stretch: usize, element: Element) -> Words {
        self.0[stretch].values[&element.offset].clone()
    }

    pub fn load(&mut self, writer: &mut Writer, thread: &Thread<'_>) -> Result<()> {
        for stretch in &mut self.0 {
            let (dtype, words) = (stretch.dtype, word_shape(stretch.dtype).0 as usize);
            for (offset, width) in stretch.packets(thread) {
                let loaded = writer
                    .copy(&format!("load_{dtype}x{width}"), &[stretch.base, Word::wide(offset)])?;
                stretch.values.extend((offset..).zip(loaded.chunks(words).map(Words::from_slice)));
            }
        }
        Ok(())
    }

    pub fn store(&self, writer: &mut Writer, thread: &Thread<'_>) -> Result<()> {
        for stretch in &self.0 {
            for (offset, width) in stretch.packets(thread) {
                let mut operands = vec![stretch.base, Word::wide(offset)];
                operands.extend(
                    stretch.values.range(offset..offset + width).flat_map(|(_, value)| value),
                );
                writer.copy(&format!("store_{}x{width}", stretch.dtype), &operands)?;
            }
        }
        Ok(())
    }
}

impl Stretch {
    /// Each packet's offset and width.
    fn packets(&self, thread: &Thread<'_>) -> Vec<(i64, i64)> {
        let Pattern { width, phase, .. } = thread.layout.patterns[self.pattern];
        // A single element may be anywhere.
        let widest =
            if matches!(thread.lanes, Lanes::ONE | Lanes::Spaced { .. }) { 1 } else { width };
        let (mut packets, mut next) = (Vec::new(), i64::MIN);
        for &offset in self.values.keys() {
            if offset >= next {
                let fits = |&width: &i64| {
                    (offset + i64::from(phase)) % width == 0
                        && self.values.range(offset..offset + width).count() as i64 == width
                };
                let width = (0..=widest.ilog2()).map(|bits| 1 << bits).rfind(fits).unwrap_or(1);
                packets.push((offset, width));
                next = offset + width;
            }
        }
        packets
    }
}
