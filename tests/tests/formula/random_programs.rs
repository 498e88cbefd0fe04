//! Programs drawn from the whole table of operations give the same bits on every device.

use proptest::prelude::*;
use selp::prelude::*;
use selp::{Bindings, Complex, DType, Pass, Precision, Program};
use selp_tests::{LENGTHS, Sample, devices, samples, seeded};

const OPERATORS: &[&str] = &[
    "_ + _",
    "_ - _",
    "_ * _",
    "_ / _",
    "_ % _",
    "_ ** _",
    "_ ** 2",
    "_ / 3",
    "_ / s",
    "-_",
    "!_",
    "_ < _",
    "_ <= _",
    "_ > _",
    "_ >= _",
    "_ == _",
    "_ != _",
    "_ && _",
    "_ || _",
    "_ & _",
    "_ | _",
    "_ << _",
    "_ >> _",
    "_ ? _ : _",
    "_ ? nodata : _",
    "fill(_, _)",
    "isnodata(_)",
    "lookup(t, _)",
];

/// Every operator and function, with `_` for each operand.
fn forms() -> Vec<String> {
    macro_rules! calls {
        ($($(#[$doc:meta])* $role:ident $name:ident<T: $class:tt>($($operand:ident: $type:ty),*) -> $result:ty = $function:path;)*) => {
            [$((stringify!($role), stringify!($name), [$(stringify!($operand)),*].len())),*]
        };
    }
    let rows = selp_kernels::operations!(calls);
    let named = rows.into_iter().filter(|row| matches!(row.0, "function" | "cast"));
    let calls =
        named.map(|(_, name, operands)| format!("{name}({})", vec!["_"; operands].join(", ")));
    OPERATORS.iter().map(ToString::to_string).chain(calls).collect()
}

/// Puts `operands` in a form's places. The `_` inside a function's name is none of them.
fn filled(form: &str, mut operands: impl Iterator<Item = String>) -> String {
    let (name, rest) = form.split_at(form.find('(').unwrap_or(0));
    let pieces = rest.chars().map(|c| if c == '_' { operands.next().unwrap() } else { c.into() });
    name.to_owned() + &pieces.collect::<String>()
}

fn input(device: &Device, dtype: DType, len: usize, seed: u64) -> Array {
    macro_rules! by_type {
        ($($type:ty),*) => {
            $(if dtype == <$type as selp::Element>::DTYPE {
                return device.upload(&samples::<$type>(len, seed)).unwrap().into_any();
            })*
        };
    }
    by_type!(bool, u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, Complex<f32>, Complex<f64>);
    unreachable!("no samples of {dtype}")
}

/// What the inputs `v0`, `v1` and `v2` hold, and the settings.
#[derive(Clone, Debug)]
struct Setup {
    dtypes: [DType; 3],
    len: usize,
    offsets: [usize; 3],
    precision: Precision,
    zero_safe: bool,
}

impl Setup {
    /// Each statement's type and bytes, from one kernel.
    fn run(&self, device: &Device, text: &str, len: usize) -> selp::Result<Vec<(DType, Vec<u8>)>> {
        let arrays = [0, 1, 2]
            .map(|nth| input(device, self.dtypes[nth], self.offsets[nth] + len, nth as u64));
        let views = [0, 1, 2].map(|nth| arrays[nth].slice(self.offsets[nth]..).unwrap());
        let table = input(device, self.dtypes[0], 9, 9);
        let bindings = Bindings::new()
            .input("v0", &views[0])
            .input("v1", &views[1])
            .input("v2", views[2].with_nodata(2));
        let bindings = bindings
            .table("t", &table)
            .scalar("s", 0.7)
            .precision(self.precision)
            .zero_safe(self.zero_safe);
        let layers = Program::parse(text)?.bind(&bindings)?;

        let exprs = layers.all().iter().map(|layer| layer.expr());
        let exprs: Vec<_> =
            exprs.map(|expr| expr.encode(expr.dtype(), Some(1.into())).unwrap().values).collect();
        let mut outputs: Vec<_> =
            exprs.iter().map(|expr| device.zeros_of(expr.dtype(), &[len]).unwrap()).collect();
        exprs
            .iter()
            .zip(&mut outputs)
            .fold(Pass::new(), |pass, (expr, output)| pass.store(expr, output))
            .run()?;
        let download = |output: &Array| {
            let mut bytes = vec![0; len * output.dtype().size()];
            output.download_bytes(&mut bytes).map(|()| (output.dtype(), bytes))
        };
        outputs.iter().map(download).collect()
    }

    fn accepts(&self, text: &str) -> bool {
        self.run(&Device::cpu(), text, 0).is_ok()
    }

    /// The GPU is compared with the CPU. The CPU's vector loops are compared with its scalar ones,
    /// which take all of a short array.
    fn assert_agreement(&self, text: &str) {
        let expected = self.run(&Device::cpu(), text, self.len).unwrap();
        for device in devices() {
            let len = if device.is_gpu() { self.len } else { self.len.min(3) };
            let found = self.run(device, text, len).unwrap();
            for ((found, expected), statement) in found.iter().zip(&expected).zip(text.lines()) {
                let size = expected.0.size() / if expected.0.is_complex() { 2 } else { 1 };
                let pairs = found.1.chunks(size).zip(expected.1.chunks(size));
                for (nth, (a, b)) in pairs.enumerate() {
                    assert!(
                        same(expected.0, a, b),
                        "{device}, {self:?}: `{statement}`, part {nth}: {a:?}, not {b:?}"
                    );
                }
            }
        }
    }
}

fn same(dtype: DType, a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        _ if !dtype.is_real() && !dtype.is_complex() => a == b,
        4 => f32::from_ne_bytes(a.try_into().unwrap())
            .same(f32::from_ne_bytes(b.try_into().unwrap())),
        _ => f64::from_ne_bytes(a.try_into().unwrap())
            .same(f64::from_ne_bytes(b.try_into().unwrap())),
    }
}

#[test]
fn every_operation_agrees_on_every_type() {
    let mut unused = forms();
    for &dtype in DType::ALL {
        let is_wide = matches!(dtype, DType::F64 | DType::ComplexF64);
        let precision = if is_wide { Precision::F64 } else { Precision::F32 };
        let setup =
            Setup { dtypes: [dtype; 3], len: 2100, offsets: [0; 3], precision, zero_safe: false };
        let mut statements = Vec::new();
        for form in forms() {
            // The last operand of some functions must be real.
            let candidates = [["v0", "v1", "v2"], ["v0", "s", "s"], ["v0", "v1", "s"]];
            let mut texts = candidates
                .iter()
                .map(|operands| filled(&form, operands.map(String::from).into_iter()));
            if let Some(text) = texts.find(|text| setup.accepts(text)) {
                unused.retain(|unused| *unused != form);
                statements.push(text);
            }
        }
        // On integers most functions only repeat a cast and the f32 form.
        let is_exact = |text: &String| {
            !setup.run(&Device::cpu(), text, 0).unwrap()[0].0.is_real() || text.starts_with('f')
        };
        statements.retain(|text| dtype.is_real() || dtype.is_complex() || is_exact(text));
        statements.chunks(24).for_each(|chunk| setup.assert_agreement(&chunk.join("\n")));
    }
    assert_eq!(unused, [""; 0], "these were never run");
}

fn setups() -> impl Strategy<Value = Setup> {
    let dtype = || prop::sample::select(DType::ALL);
    let precision = prop::sample::select(&[Precision::F32, Precision::F64][..]);
    (
        [dtype(), dtype(), dtype()],
        prop::sample::select(LENGTHS),
        [0..4usize, 0..4, 0..4],
        precision,
        any::<bool>(),
    )
        .prop_map(|(dtypes, len, offsets, precision, zero_safe)| Setup {
            dtypes,
            len,
            offsets,
            precision,
            zero_safe,
        })
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn random_programs_agree(
        setup in setups(),
        steps in prop::collection::vec((prop::sample::select(forms()), [0..99usize, 0..99, 0..99]), 4..14),
    ) {
        let (mut text, mut values) = ("v3 = v0".to_owned(), 4);
        for (form, choices) in steps {
            let operands = choices.into_iter().map(|choice| format!("v{}", choice % values));
            let longer = format!("{text}\nv{values} = {}", filled(&form, operands));
            if setup.accepts(&longer) {
                (text, values) = (longer, values + 1);
            }
        }
        setup.assert_agreement(&text);
    }
}
