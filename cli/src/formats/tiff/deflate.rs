//! A Deflate encoder (RFC 1950 and 1951) for tiles that have been through a predictor.
//!
//! Such bytes are runs where the image is smooth and noise where it is not, so a search for earlier
//! matches takes most of a general encoder's time and finds little. This one writes runs and
//! Huffman-coded literals only, eight bytes at a step.
//!
//! No crate is both as fast and as small: fdeflate's files are a fifth larger, and miniz_oxide,
//! zlib-rs and libdeflate take nearly three times as long or more for this size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Literals, the end of the block, and 29 classes of run length.
const SYMBOLS: usize = 286;
const END_OF_BLOCK: usize = 256;
const LONGEST_MATCH: usize = 258;
const SHORTEST_MATCH: usize = 3;

/// Four codes and the seven bits left from before fit a 64-bit word.
const LONGEST_CODE: u8 = 14;

/// Replaces `output` by a zlib stream of one block.
pub fn compress(bytes: &[u8], output: &mut Vec<u8>) {
    let runs = find_runs(bytes);
    let counts = count_symbols(bytes, &runs);
    let lengths = code_lengths(counts);
    let codes = canonical_codes(&lengths);

    // A match adds at most five bits of length and one of distance to its code.
    let bits = (0..SYMBOLS).map(|symbol| {
        counts[symbol] as usize * (usize::from(lengths[symbol]) + if symbol > 256 { 6 } else { 0 })
    });
    output.resize(bits.sum::<usize>() / 8 + SYMBOLS, 0);
    let mut writer = BitWriter { output, position: 0, pending: 0, filled: 0 };
    write_header(&mut writer, &lengths);
    for (literals, run) in spans(bytes, &runs) {
        write_literals(&mut writer, literals, &codes);
        for (symbol, extra) in matches(run) {
            writer.push(codes[symbol]);
            writer.push(extra);
            // The code for a distance of one byte.
            writer.write(Code { bits: 0, len: 1 });
        }
    }
    writer.write(codes[END_OF_BLOCK]);
    let end = writer.position + usize::from(writer.filled > 0);
    output.truncate(end);
    output.extend(simd_adler32::adler32(&bytes).to_be_bytes());
}

/// Stretches that repeat the byte before them, for at least one aligned word.
fn find_runs(bytes: &[u8]) -> Vec<Range<usize>> {
    let words = bytes.as_chunks::<8>().0;
    let (mut runs, mut index) = (Vec::<Range<usize>>::new(), 1);
    while index < words.len() {
        let byte = words[index - 1][7];
        let repeats = words[index..].iter().take_while(|&&word| word == [byte; 8]).count();
        if repeats == 0 {
            index += 1;
            continue;
        }
        let (start, end) = (8 * index, 8 * (index + repeats));
        let taken = runs.last().map_or(0, |run| run.end);
        let same = |other: &&u8| **other == byte;
        let before = bytes[taken..start].iter().rev().take_while(same).count();
        let after = bytes[end..].iter().take_while(same).count();
        // The first of the equal bytes stays a literal.
        runs.push(start + 1 - before..end + after);
        index += repeats + 1;
    }
    runs
}

/// The literals before each run, and the run's length. The last run is empty.
fn spans<'a>(bytes: &'a [u8], runs: &'a [Range<usize>]) -> impl Iterator<Item = (&'a [u8], usize)> {
    let mut start = 0;
    runs.iter()
        .cloned()
        .chain(std::iter::once(bytes.len()..bytes.len()))
        .map(move |run| (&bytes[std::mem::replace(&mut start, run.end)..run.start], run.len()))
}

/// The matches that make up a run, each as a symbol and its extra bits.
fn matches(mut run: usize) -> impl Iterator<Item = (usize, Code)> {
    std::iter::from_fn(move || {
        let len = match run {
            0 => return None,
            1..=LONGEST_MATCH => run,
            _ => LONGEST_MATCH.min(run - SHORTEST_MATCH),
        };
        run -= len;
        // Past the first eight, each doubling of the length has four symbols.
        let excess = (len - SHORTEST_MATCH) as u32;
        let extra = (excess | 4).ilog2() - 2;
        Some(match len {
            LONGEST_MATCH => (SYMBOLS - 1, Code::default()),
            _ => (
                257 + (4 * extra + (excess >> extra)) as usize,
                Code { bits: excess & ((1 << extra) - 1), len: extra },
            ),
        })
    })
}

fn count_symbols(bytes: &[u8], runs: &[Range<usize>]) -> [u32; SYMBOLS] {
    // Equal neighbours would wait for each other's increments in a single table.
    let mut tables = [[0u32; SYMBOLS]; 4];
    tables[0][END_OF_BLOCK] = 1;
    for (literals, run) in spans(bytes, runs) {
        let (fours, rest) = literals.as_chunks::<4>();
        for four in fours {
            for (table, &byte) in tables.iter_mut().zip(four) {
                table[usize::from(byte)] += 1;
            }
        }
        rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
        matches(run).for_each(|(symbol, _)| tables[0][symbol] += 1);
    }
    // A code needs two symbols, even for no data.
    tables[0][0] += 1;
    std::array::from_fn(|symbol| tables.iter().map(|table| table[symbol]).sum())
}

/// Huffman's lengths. Where one is too long, the counts are flattened until none is.
fn code_lengths(mut counts: [u32; SYMBOLS]) -> [u8; SYMBOLS] {
    loop {
        let used = (0..SYMBOLS).filter(|&symbol| counts[symbol] > 0);
        let mut trees: BinaryHeap<_> = used.map(|node| Reverse((counts[node], node))).collect();
        let (mut parents, mut root) = ([0; 2 * SYMBOLS], SYMBOLS - 1);
        while let (Some(Reverse(a)), Some(Reverse(b))) = (trees.pop(), trees.pop()) {
            root += 1;
            (parents[a.1], parents[b.1]) = (root, root);
            trees.push(Reverse((a.0 + b.0, root)));
        }
        let mut depths = [0; 2 * SYMBOLS];
        for node in (0..root).rev().filter(|&node| parents[node] != 0) {
            depths[node] = depths[parents[node]] + 1;
        }
        if depths.iter().all(|&depth| depth <= LONGEST_CODE) {
            return std::array::from_fn(|symbol| depths[symbol]);
        }
        counts = counts.map(|count| count.div_ceil(8));
    }
}

/// Bits in the order of the stream, the first one lowest.
#[derive(Clone, Copy, Default)]
struct Code {
    bits: u32,
    len: u32,
}

impl Code {
    /// A Huffman code, which is sent from its highest bit.
    fn huffman(code: u32, len: u32) -> Self {
        Self { bits: code.reverse_bits() >> (32 - len), len }
    }
}

fn canonical_codes(lengths: &[u8; SYMBOLS]) -> [Code; SYMBOLS] {
    let (mut codes, mut next) = ([Code::default(); SYMBOLS], 0);
    for len in 1..=LONGEST_CODE {
        for symbol in (0..SYMBOLS).filter(|&symbol| lengths[symbol] == len) {
            codes[symbol] = Code::huffman(next, len.into());
            next += 1;
        }
        next <<= 1;
    }
    codes
}

fn write_header(writer: &mut BitWriter, lengths: &[u8; SYMBOLS]) {
    // zlib's two bytes; the last block; with its own codes; 286 symbols, 2 distances, 19 lengths.
    for (bits, len) in [(0x0178, 16), (1, 1), (2, 2), (29, 5), (1, 5), (15, 4)] {
        writer.write(Code { bits, len });
    }
    // Lengths are spelled in four bits each. The three symbols for repeats, listed first, are unused.
    for index in 0..19 {
        writer.write(Code { bits: if index < 3 { 0 } else { 4 }, len: 3 });
    }
    for &length in lengths.iter().chain(&[1, 1]) {
        writer.write(Code::huffman(length.into(), 4));
    }
}

#[inline(always)]
fn write_literals(writer: &mut BitWriter, literals: &[u8], codes: &[Code; SYMBOLS]) {
    let (fours, rest) = literals.as_chunks::<4>();
    for four in fours {
        // Joining the codes in pairs first keeps them off the chain through `filled`.
        let [a, b, c, d] = four.map(|byte| codes[usize::from(byte)]);
        writer.push(Code { bits: a.bits | b.bits << a.len, len: a.len + b.len });
        writer.write(Code { bits: c.bits | d.bits << c.len, len: c.len + d.len });
    }
    rest.iter().for_each(|&byte| writer.write(codes[usize::from(byte)]));
}

struct BitWriter<'a> {
    /// It has a word to spare at its end.
    output: &'a mut [u8],
    position: usize,
    pending: u64,
    filled: u32,
}

impl BitWriter<'_> {
    /// Up to 56 bits may be pushed between writes.
    #[inline(always)]
    fn push(&mut self, code: Code) {
        self.pending |= u64::from(code.bits) << self.filled;
        self.filled += code.len;
    }

    /// Pushes a code, stores all pending bits, and moves on by the whole bytes among them.
    #[inline(always)]
    fn write(&mut self, code: Code) {
        self.push(code);
        self.output[self.position..self.position + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.position += (self.filled / 8) as usize;
        self.pending >>= self.filled & 56;
        self.filled %= 8;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn assert_inflates(bytes: &[u8]) -> usize {
        let mut compressed = vec![0xff; 300];
        super::compress(bytes, &mut compressed);
        let inflated = tiff_reader::filters::decompress(8, &compressed, 0, None, bytes.len());
        assert!(inflated.unwrap() == bytes);
        compressed.len()
    }

    #[test]
    fn runs_of_every_length_and_offset() {
        for len in 0..540 {
            let bytes = [vec![1; len % 11], vec![7; len], vec![2; 19]].concat();
            assert!(assert_inflates(&bytes) < 190);
        }
    }

    #[test]
    fn counts_that_ask_for_overlong_codes() {
        // Byte `n` is half as common as byte `n - 1`, and no two neighbours are equal.
        let bytes: Vec<u8> = (1..1u32 << 17).map(|index| index.trailing_zeros() as u8).collect();
        assert!(assert_inflates(&bytes) < bytes.len() * 26 / 100);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_mix_of_runs_and_noise(
            runs in prop::collection::vec((prop_oneof![0..3u8, any::<u8>()], prop_oneof![1..3usize, 1..30usize]), 0..200)
        ) {
            assert_inflates(&runs.iter().flat_map(|&(byte, len)| vec![byte; len]).collect::<Vec<_>>());
        }
    }
}
