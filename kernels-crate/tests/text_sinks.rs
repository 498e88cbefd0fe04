//! The text kernels' real source, on emulated blocks, against the obvious loop.

use std::num::NonZeroU64;
use std::ptr::null_mut;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp_kernels::block::scan::TileChain;
use selp_kernels::block::text::{Delimiter, Field, GROUP, Packing, Rows, Slots, shared_bytes};
use selp_kernels::device::emulate;
use selp_kernels::kernels::formula::{Indexed, Tiling};
use selp_kernels::kernels::text::{
    BYTE_SLOT_TILES, Remainder, byte_slots, bytewise, delimited, slots,
};
use selp_kernels::scalar::text::Decimal;
use selp_kernels::scalar::{Number, cast};

const THREADS: u32 = 64;
const UNWRITTEN: u8 = 0xEE;

/// A kernel's parameters, which all of its threads share.
#[derive(Clone, Copy)]
struct Parameters<T>(T);

// SAFETY: the kernels keep their threads from racing through these pointers.
unsafe impl<T> Sync for Parameters<T> {}

impl<T: Copy> Parameters<T> {
    fn get(&self) -> T {
        self.0
    }
}

/// Aligned memory, with room after `len` bytes in which a stray write shows.
struct Memory(Vec<u128>);

impl Memory {
    fn new(len: usize) -> Self {
        Self(vec![u128::from_ne_bytes([UNWRITTEN; 16]); len / 16 + 8])
    }

    fn start<T>(&mut self) -> *mut T {
        self.0.as_mut_ptr().cast()
    }

    #[track_caller]
    fn assert_holds(&self, expected: &[u8]) {
        let bytes: Vec<u8> = self.0.iter().flat_map(|chunk| chunk.to_ne_bytes()).collect();
        let (written, rest) = bytes.split_at(expected.len());
        assert_eq!(written.escape_ascii().to_string(), expected.escape_ascii().to_string());
        assert!(rest.iter().all(|&byte| byte == UNWRITTEN), "written past the end");
    }
}

struct Column<T> {
    fields: Vec<Field<T>>,
    texts: Vec<String>,
}

impl<T: Decimal> Column<T> {
    /// Values of every length, with scattered nodata and one long run of it.
    fn new(len: usize, value: impl Fn(u64) -> T, print: impl Fn(T) -> String) -> Self {
        let mut random = SmallRng::seed_from_u64(len as u64);
        let mut field = |index| {
            let bits = random.random::<i64>() >> random.random_range(0..64);
            (value(bits as u64), random.random_ratio(7, 8) && !(250..520).contains(&index))
        };
        let fields: Vec<_> = (0..len).map(&mut field).collect();
        let text = |&(x, valid): &Field<T>| if valid { print(x) } else { String::new() };
        Self { texts: fields.iter().map(text).collect(), fields }
    }

    fn formula(&self, head: u64, lanes: usize) -> Indexed<impl Fn(u64) -> Field<T>> {
        let (len, tile_len) = (self.fields.len() as u64, THREADS * lanes as u32);
        let tiles = (len - head) / u64::from(tile_len);
        let thread_stride = lanes as u32;
        let tiling =
            Tiling { len, head, tiles, tile_len, thread_stride, packet_bits: 0, packet_stride: 1 };
        Indexed(tiling, |index| self.fields[index as usize])
    }

    /// Packs what `bytewise` has left, and gives the length of all the text.
    fn finish(&self, packing: Packing, head: u64, tiles_done: u32) -> usize {
        let mut end = 0;
        let parameters = Parameters(Remainder { packing, end: &raw mut end, tiles_done });
        let tile_len = THREADS as usize * GROUP;
        let blocks = (self.fields.len() - head as usize).div_ceil(tile_len) as u32;
        let longest = packing.separator.len().max(packing.row_end.len());
        emulate(blocks, THREADS, shared_bytes(tile_len * (T::MAX_LEN + longest)), || {
            let formula = self.formula(head, GROUP);
            // SAFETY: the grid, the tiling and the memory are as the kernel wants them.
            unsafe { delimited(formula.0, formula, parameters.get()) };
        });
        end as usize
    }

    fn check_csv<const LANES: usize, const GROUPS: usize>(
        &self,
        columns: u64,
        delimiters: [&str; 2],
        lacking: usize,
    ) {
        let mut expected = String::new();
        for (column, text) in (2..).zip(&self.texts) {
            expected += text;
            expected += delimiters[usize::from((column + 1) % columns == 0)];
        }
        let (capacity, mut chain) = (expected.len().saturating_sub(lacking), [0; 32]);
        let mut text = Memory::new(expected.len());
        let [separator, row_end] = delimiters.map(|text| Delimiter::new(text.as_bytes()).unwrap());
        let rows = Rows::new(NonZeroU64::new(columns).unwrap(), 2);
        let packing = Parameters(Packing {
            rows,
            separator,
            row_end,
            ..plain(&mut chain, &mut text, capacity)
        });

        let tiling = self.formula(0, LANES).0;
        let tiles = if delimiters.map(str::len) == [1, 1] { tiling.tiles as u32 } else { 0 };
        emulate(tiles, THREADS, shared_bytes(tiling.tile_len as usize * (T::MAX_LEN + 1)), || {
            // SAFETY: the grid, the tiling and the memory are as the kernel wants them.
            unsafe { bytewise::<T, LANES, GROUPS>(tiling, self.formula(0, LANES), packing.get()) };
        });
        assert_eq!(
            self.finish(packing.get(), (tiles * tiling.tile_len).into(), tiles),
            expected.len()
        );
        text.assert_holds(&expected.as_bytes()[..capacity]);
    }

    fn check_strings(&self) {
        let (expected, len) = (self.texts.concat(), self.texts.len());
        let [mut text, mut offsets, mut validity] = [expected.len(), 8 * len, len].map(Memory::new);
        let mut chain = [0; 32];
        let packing = plain(&mut chain, &mut text, expected.len());
        let packing = Packing { offsets: offsets.start(), validity: validity.start(), ..packing };
        assert_eq!(self.finish(packing, 0, 0), expected.len());

        text.assert_holds(expected.as_bytes());
        let start = |index| self.texts[..index].iter().map(|text| text.len() as u64).sum::<u64>();
        offsets.assert_holds(
            &(0..len).flat_map(|index| start(index).to_ne_bytes()).collect::<Vec<_>>(),
        );
        let byte = |fields: &[Field<T>]| {
            fields.iter().rfold(0, |bits, field| bits << 1 | u8::from(field.1))
        };
        validity.assert_holds(&self.fields.chunks(8).map(byte).collect::<Vec<_>>());
    }

    /// Texts that are too long must leave their slots empty, and raise their flags.
    fn check_slots(&self, width: usize, kernel: impl Fn(Slots) + Sync) {
        let [mut text, mut lens] = [width * self.texts.len(), self.texts.len()].map(Memory::new);
        let mut flags = [0; Slots::FLAGS];
        let (too_wide, stage) = (flags.as_mut_ptr(), THREADS as usize * GROUP * width);
        let out = Parameters(Slots {
            text: text.start(),
            lens: lens.start(),
            too_wide,
            width: width as u32,
        });
        emulate(2, THREADS, shared_bytes(stage), || kernel(out.get()));

        let slot =
            |text: &String| format!("{:\0<width$}", if text.len() > width { "" } else { text });
        text.assert_holds(self.texts.iter().map(slot).collect::<String>().as_bytes());
        lens.assert_holds(&self.texts.iter().map(|text| text.len() as u8).collect::<Vec<_>>());
        for (len, flag) in flags.into_iter().enumerate() {
            assert_eq!(flag != 0, len > width && self.texts.iter().any(|text| text.len() == len));
        }
    }

    fn check_staged_slots(&self, width: usize) {
        let tiling = self.formula(0, GROUP).0;
        // SAFETY: the grid, the tiling and the memory are as the kernel wants them.
        self.check_slots(width, |out| unsafe { slots(tiling, self.formula(0, GROUP), out) });
    }
}

fn plain(chain: &mut [u64], text: &mut Memory, capacity: usize) -> Packing {
    Packing {
        chain: TileChain::new(chain.as_mut_ptr()),
        text: text.start(),
        capacity: capacity as u64,
        offsets: null_mut(),
        validity: null_mut(),
        rows: Rows::new(NonZeroU64::MIN, 0),
        separator: Delimiter::NONE,
        row_end: Delimiter::NONE,
    }
}

fn integers<T: Decimal + Number + ToString>(len: usize) -> Column<T> {
    Column::new(len, cast, |x: T| x.to_string())
}

fn floats<T: Decimal + ryu::Float>(len: usize, value: impl Fn(u64) -> T) -> Column<T> {
    Column::new(len, value, |x| ryu::Buffer::new().format(x).to_owned())
}

#[test]
fn one_byte_delimiters() {
    integers::<u8>(3600).check_csv::<28, 7>(5, [",", "\n"], 0);
    integers::<i32>(1601).check_csv::<12, 3>(1, [",", "\n"], 0);
    integers::<i64>(1602).check_csv::<12, 3>(100, ["\t", "\0"], 0);
}

#[test]
fn other_delimiters() {
    integers::<u8>(603).check_csv::<4, 1>(3, ["", "\r\n"], 0);
    floats(768, f64::from_bits).check_csv::<4, 1>(7, [" <-8B-> ", ";"], 0);
}

#[test]
fn text_beyond_the_capacity_is_counted_but_not_written() {
    for lacking in [1, 900, usize::MAX] {
        integers::<u32>(800).check_csv::<12, 3>(9, [",", "\n"], lacking);
    }
}

#[test]
fn offsets_and_validity() {
    integers::<i32>(1).check_strings();
    floats(779, |bits| f32::from_bits(bits as u32)).check_strings();
}

#[test]
fn staged_slots() {
    integers::<u8>(777).check_staged_slots(3);
    integers::<i64>(600).check_staged_slots(9);
    floats(258, f64::from_bits).check_staged_slots(31);
}

#[test]
fn bytes_in_slots_without_staging() {
    let column = integers::<u8>(3 * BYTE_SLOT_TILES * THREADS as usize * GROUP + 131);
    let tiling = column.formula(0, GROUP).0;
    for width in [3, 4] {
        // SAFETY: the grid, the tiling and the memory are as the kernel wants them.
        column
            .check_slots(width, |out| unsafe { byte_slots(tiling, column.formula(0, GROUP), out) });
    }
}

#[test]
fn row_ends_far_into_wide_tables() {
    for columns in [1, 3, 31, 32, 33, u64::from(u32::MAX) + 2, 1 << 62] {
        let rows = Rows::new(NonZeroU64::new(columns).unwrap(), columns - 1);
        for index in [0, 1, columns - 1, columns.saturating_sub(20) + columns, (1 << 61) + 5] {
            let expected = (0..32).map(|bit| u32::from((index + bit) % columns == 0) << bit).sum();
            assert_eq!(rows.ends_from(index), expected, "{columns} columns, from {index}");
        }
    }
}
