//! Each function of `selp.cuh`, against the Rust function that it was compiled from.
//!
//! `header-bits source FILE` writes a CUDA kernel that calls them all. `header-bits check PTX…`
//! runs that kernel, as C++ compilers made it, and compares every bit.

use std::error::Error;
use std::fs;

use selp::interop::{Argument, Grid, Kernel};
use selp::{Device, Element};
use selp_kernels::kernels::even_bins::{exact_slot, integer_scale, integer_slot, real_scale};
use selp_kernels::kernels::table::names::*;
use selp_kernels::scalar::text::{Decimal, decimal};
use selp_tests::{Sample, assert_same, samples};

const LEN: usize = 4096;
/// Each operand and each result has this much room.
type Slot = [u64; 4];
/// The table's operators that the header has. It has every function but `xor`, a word of C++.
const OPERATORS: [&str; 7] = ["select", "add", "sub", "mul", "div", "rem", "neg"];

const OPENING: &str = r#"#include <selp.cuh>
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long long;
using i8 = signed char; using i16 = short; using i32 = int; using i64 = long long;
using f32 = float; using f64 = double; using cf32 = float2; using cf64 = double2;
struct alignas(16) slot { char bytes[32]; };
template <class T> __device__ T get(const slot &from) { return *reinterpret_cast<const T *>(&from); }
template <class T> __device__ void put(slot &to, T value) { *reinterpret_cast<T *>(&to) = value; }
extern "C" __global__ void all_functions(unsigned which, const slot *operands, slot *results) {
    const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
    const slot *in = operands + 3 * own;
    slot &out = results[own];
    switch (which) {
"#;

struct Case {
    /// The C++ that makes `out` from `in`.
    statement: String,
    operands: Vec<[Slot; 3]>,
    /// Panics unless the results of these operands are right.
    check: fn(&[[Slot; 3]], &[Slot], &str),
}

fn get<T: Sample>(slot: &Slot) -> T {
    // SAFETY: the slot has room for any element, and a `T` was put in it.
    unsafe { slot.as_ptr().cast::<T>().read_unaligned() }
}

impl Case {
    fn new(check: fn(&[[Slot; 3]], &[Slot], &str)) -> Self {
        Self { statement: String::new(), operands: vec![Default::default(); LEN], check }
    }

    /// Draws the `nth` operand, and gives the C++ that reads it.
    fn operand<T: Sample>(&mut self, nth: usize) -> String {
        for (slots, value) in self.operands.iter_mut().zip(samples::<T>(LEN, nth as u64)) {
            // SAFETY: the slot has room for any element.
            unsafe { slots[nth].as_mut_ptr().cast::<T>().write_unaligned(value) };
        }
        format!("get<{}>(in[{nth}])", T::DTYPE.name())
    }
}

/// The case of a Rust function. `$call` makes the C++ from that of the operands.
macro_rules! case {
    ($call:expr, ($($operand:ident: $type:ty),*) -> $result:ty = $function:expr) => {{
        let mut case = Case::new(|operands, results, what| {
            let expected = operands.iter().map(|slots| {
                let [$($operand,)* ..] = slots;
                $function($(get::<$type>($operand)),*)
            });
            let found = Vec::from_iter(results.iter().map(get::<$result>));
            assert_same(&found, &Vec::from_iter(expected), what);
        });
        let draws: &[fn(&mut Case, usize) -> String] = &[$(Case::operand::<$type>),*];
        let operands = Vec::from_iter((0..).zip(draws).map(|(nth, draw)| draw(&mut case, nth)));
        case.statement = format!("put<{}>(out, {})", <$result>::DTYPE.name(), $call(&operands[..]));
        case
    }};
}

macro_rules! table_cases {
    ($($(#[$doc:meta])* $role:ident $name:ident<T: $class:tt> $operands:tt -> $result:ty = $function:path;)*) => {
        fn table_cases() -> Vec<Case> {
            let mut cases = Vec::new();
            $(table_cases!(@role $role $class (cases $role $name $operands $result, $function));)*
            cases
        }
    };
    (@role function $class:tt $row:tt) => { selp_kernels::with_types!($class, table_cases!(@types $row)); };
    (@role operator $class:tt $row:tt) => { selp_kernels::with_types!($class, table_cases!(@types $row)); };
    (@role $other:ident $class:tt $row:tt) => {};
    (@types $row:tt [$($type:ident)*]) => { $(table_cases!(@type $type $row);)* };
    (@type f16 $row:tt) => {};
    (@type bf16 $row:tt) => {};
    (@type $type:ident ($cases:ident $role:ident $name:ident $operands:tt $result:ty, $function:path)) => {{
        type T = $type;
        let name = stringify!($name);
        if stringify!($role) == "function" && name != "xor" || OPERATORS.contains(&name) {
            let call = |operands: &[String]| format!("selp::{name}({})", operands.join(", "));
            $cases.push(case!(call, $operands -> $result = $function));
        }
    }};
}
selp_kernels::operations!(table_cases);

fn text_case<T: Sample + Decimal>() -> Case {
    let mut case = Case::new(|operands, results, what| {
        for ([x, ..], result) in operands.iter().zip(results) {
            let text = Vec::from_iter(result.iter().flat_map(|word| word.to_ne_bytes()));
            let text = String::from_utf8_lossy(&text);
            assert_eq!(
                text.trim_end_matches('\0'),
                format!("{}!", decimal(get::<T>(x)).as_str()),
                "{what}"
            );
        }
    });
    let x = case.operand::<T>(0);
    case.statement = format!(
        "if (!selp::to_chars(out.bytes, out.bytes, {x})) *selp::to_chars(out.bytes, out.bytes + 31, {x}) = '!'"
    );
    case
}

/// Twelve closed bins between limits that are drawn too, so that many samples are on an edge.
macro_rules! bins_case {
    ($type:ty, $limit:ty, $scale:expr, $slot:expr) => {{
        let name = <$type>::DTYPE.name();
        let call = |all: &[String]| format!("selp::even_bins<{name}>(12, {}, {}, true).slot({})", all[1], all[2], all[0]);
        case!(call, (x: $type, lo: $limit, hi: $limit) -> u32 = |x: $type, lo, hi| $slot(x.into(), 12, lo, hi, true, $scale(12, lo, hi)))
    }};
}

fn cases() -> Vec<Case> {
    let texts = [
        text_case::<u8>,
        text_case::<i8>,
        text_case::<u16>,
        text_case::<i16>,
        text_case::<u32>,
        text_case::<i32>,
        text_case::<u64>,
        text_case::<i64>,
        text_case::<f32>,
        text_case::<f64>,
    ];
    let bins = [
        bins_case!(i8, i64, integer_scale, integer_slot::<i64>),
        bins_case!(u32, i64, integer_scale, integer_slot::<i64>),
        bins_case!(i64, i64, integer_scale, integer_slot::<i64>),
        bins_case!(u64, u64, integer_scale, integer_slot::<u64>),
        bins_case!(f32, f64, real_scale::<f32>, exact_slot::<f32>),
        bins_case!(f64, f64, real_scale::<f64>, exact_slot::<f64>),
    ];
    table_cases().into_iter().chain(texts.map(|case| case())).chain(bins).collect()
}

fn check(path: &str, cases: &[Case]) -> Result<(), Box<dyn Error>> {
    let gpu = Device::gpu(0)?;
    let kernel = Kernel::load(&gpu, &fs::read_to_string(path)?, "all_functions")?;
    for (which, case) in (0u32..).zip(cases) {
        let operands = gpu.upload(case.operands.as_flattened().as_flattened())?;
        let mut results = gpu.zeros::<u64>(&[4 * LEN])?;
        let arguments =
            [Argument::value(&which), Argument::input(&operands), Argument::output(&mut results)];
        // SAFETY: each thread has three slots of operands, and one for its result.
        unsafe { kernel.launch(Grid::covering(LEN, 128), &arguments)? };
        (case.check)(&case.operands, results.download()?.as_chunks().0, &case.statement);
    }
    println!("{path}: {} functions have Rust's bits, on {LEN} inputs each", cases.len());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (cases, arguments) = (cases(), Vec::from_iter(std::env::args().skip(1)));
    match &arguments[..] {
        [mode, path] if mode == "source" => {
            let line = |(which, case): (_, &Case)| {
                format!("    case {which}: {}; break;\n", case.statement)
            };
            let lines: String = cases.iter().enumerate().map(line).collect();
            Ok(fs::write(path, format!("{OPENING}{lines}    }}\n}}\n"))?)
        }
        [mode, paths @ ..] if mode == "check" && !paths.is_empty() => {
            paths.iter().try_for_each(|path| check(path, &cases))
        }
        _ => Err("usage: header-bits source FILE | check PTX…".into()),
    }
}
