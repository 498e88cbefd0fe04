//! Programs that follow the grammar and little else: any call, with any arguments, on odd arrays.

use proptest::prelude::*;
use proptest::sample::select;
use selp::pairs::Pairs;
use selp::prelude::*;
use selp::{Bindings, DType, ErrorKind, Program, Result};
use selp_tests::seeded;

const VALUES: &str = "a a b b c k e z y y 0 1 -1 2 3 0.5 1e300 nan nodata 9223372036854775807 \
                      row() col() index(0) index(-3)";
const PAIR_VALUES: &str = "b_i b_j k_i k_j e_j i j 0 1 0.5 nan nodata";
const UNARY: &str = "sum mean var std min max argmin argmax median count any all cumsum nonzero \
                     isnodata stack u8 i64 u64 f64 abs exp - !";
const BINARY: &str = "quantile at compress stack fill min wrapping_mul floor_div mod complex";
const OPERATORS: &str = "+ - * / % ** < == & << &&";
const OPTIONS: &str = "axis=0 axis=1 axis=-1 axis=-3 axis=9223372036854775807 axis=a keepdims=1 \
                       window=1 window=3 window=7 window=255 window=0 window=-3 edge=wrap \
                       edge=reflect edge=nearest by=k by=c by=a by=e where=c where=a>2 where=0";
const OFFSETS: &str = "0 0 1 -2 40 -9223372036854775808 9223372036854775807 0.5";

fn word(words: &'static str) -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(words.split_whitespace()))
}

fn options() -> impl Strategy<Value = String> {
    let option = || word(OPTIONS).prop_map(|option| format!(", {option}"));
    prop_oneof![3 => Just(String::new()), 3 => option(), 1 => (option(), option()).prop_map(|(a, b)| a + &b)]
}

fn expression(values: &'static str) -> impl Strategy<Value = String> {
    word(values).prop_map(str::to_owned).prop_recursive(3, 8, 2, |x| {
        let x = || x.clone();
        prop_oneof![
            3 => (word(UNARY), x(), options()).prop_map(|(f, a, rest)| format!("{f}({a}{rest})")),
            2 => (word(BINARY), x(), x(), options())
                .prop_map(|(f, a, b, rest)| format!("{f}({a}, {b}{rest})")),
            2 => (x(), word(OPERATORS), x()).prop_map(|(a, sign, b)| format!("({a} {sign} {b})")),
            1 => (x(), x(), x()).prop_map(|(c, a, b)| format!("({c} ? {a} : {b})")),
            1 => (x(), word(OFFSETS), word(OFFSETS), options())
                .prop_map(|(a, rows, columns, rest)| format!("neighbor({a}, {rows}, {columns}{rest})")),
        ]
    })
}

fn program() -> impl Strategy<Value = String> {
    let x = || expression(VALUES);
    let rounds = || word("0 1 3 34 -1");
    prop_oneof![
        3 => x().prop_map(|last| format!("y = 2; {last}")),
        1 => (rounds(), x(), x())
            .prop_map(|(n, body, last)| format!("y = 2; repeat {n} {{ y = {body} }}; y + {last}")),
        1 => (rounds(), x(), x())
            .prop_map(|(n, stop, body)| format!("y = 2; repeat {n} until {stop} {{ y = {body} }}; y")),
    ]
}

/// Runs a program on the inputs that it names, and checks the result against what was announced.
fn run(text: &str, is_rule: bool) -> Result<()> {
    let device = Device::cpu();
    let arrays = [
        (
            "a",
            device
                .upload(&[1.5f32, f32::NAN, -3.0, 0.0, f32::MAX, 7.0])?
                .reshape(&[2, 3])?
                .into_any(),
        ),
        ("b", device.upload(&[0.25f32, -1.0, 9.0])?.into_any()),
        ("c", device.upload(&[true, false])?.reshape(&[2, 1])?.into_any()),
        ("k", device.upload(&[i64::MIN, 1, i64::MAX])?.into_any()),
        ("e", device.zeros_of(DType::U16, &[0, 1, 1][..if is_rule { 1 } else { 3 }])?),
        ("z", device.zeros_of(DType::U8, &[])?),
    ];
    let words = Vec::from_iter(text.split(|letter: char| !letter.is_alphanumeric()));
    let named = arrays.iter().filter(|(name, _)| words.contains(name));
    let bindings = named.fold(Bindings::new(), |all, (name, array)| all.input(name, array));
    let program = Program::parse(text)?;
    if is_rule {
        let rule = program.bind_pairs(&bindings)?.last().expr();
        assert_eq!(Pairs::new(&rule).sum()?.shape(), Pairs::new(&rule).argmin()?.shape());
        return Ok(());
    }
    let layers = program.bind(&bindings)?;
    let (last, found) = (layers.last(), layers.last().eval()?);
    layers.explain(&[last]).unwrap();
    if last.selection().is_none() {
        assert_eq!((found.dtype(), found.shape()), (last.expr().dtype(), last.expr().shape()?));
    }
    Ok(())
}

fn is_answered(outcome: &Result<()>) -> bool {
    use ErrorKind::{Argument, Overflow, Program, Shape, Type};
    let kind = outcome.as_ref().err().map(selp::Error::kind);
    matches!(kind, None | Some(Argument | Overflow | Program | Shape | Type))
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_program_gives_a_result_or_an_error(text in program()) {
        let outcome = run(&text, false);
        prop_assert!(is_answered(&outcome), "{outcome:?}");
    }

    #[test]
    fn any_rule_gives_a_result_or_an_error(text in expression(PAIR_VALUES)) {
        let outcome = run(&text, true);
        prop_assert!(is_answered(&outcome), "{outcome:?}");
    }
}
