//! The grammar, and the errors that point into a program.

use proptest::prelude::*;
use selp::{Bindings, ErrorKind, Program};
use selp_tests::seeded;

use crate::run::run;

#[test]
fn operators_bind_in_the_stated_order() {
    for (text, expected) in [
        ("-2**2", -4.0),
        ("2**-1", 0.5),
        ("2**3**2", 512.0),
        ("1 - 2 - 3", -4.0),
        ("8 / 4 / 2 * 3", 3.0),
        ("1 + 2 * 7 % 4", 3.0),
        ("!0 + 1", 2.0),
        ("1 << 2 >> 1", 2.0),
        ("6 & 1 << 2", 4.0),
        ("1 | 6 & 2", 3.0),
        ("4 | 1 == 5", 1.0),
        ("1 || 1 && 0", 1.0),
        ("0 && 1 < 2", 0.0),
        ("0 || 1 ? 5 : 6", 5.0),
        ("1 ? 2 : 0 ? 3 : 4", 2.0),
        ("1 ? 0 ? 2 : 3 : 4", 3.0),
        (".5 + 1. + 25e-1 + 0x1e + 0b11", 37.0),
        ("pi > 3.14 && inf > 1e38 && nan != nan", 1.0),
    ] {
        run(text).writes::<f64>(None, &[expected]);
    }
}

/// So that a function which a later release adds cannot break a stored program.
#[test]
fn a_value_may_have_the_name_of_a_function() {
    run("abs = -sqrt(sqrt); abs(abs) + abs").input("sqrt", &[4f32, 9.0]).gives(&[0f32, 0.0]);
}

#[test]
fn statements_end_at_a_semicolon_or_a_line_outside_parentheses() {
    run("\u{feff}# heading\r\n\r\nà = 1; b = (à # why\r\n  + 2);;\r\nmax(à,\n b) * 2\n")
        .gives(&[6f32]);
    run("a = 1 +\n2").fails(&["expected a value", "only parentheses continue a line"]);
}

#[test]
fn forms_that_languages_read_differently_are_refused() {
    for text in ["a > 0 & b < 5", "a > 0 & mask", "a > 0 | mask", "0 < a < 5", "a == b == c"] {
        run(text).fails(&["`&&`"]);
    }
    run("a ^ 2").fails(&["`a ** b`", "xor"]);
    run("(a = 1)").fails(&["`==`"]);
    run("a and b").fails(&["`&&`"]);
}

#[test]
fn an_error_shows_the_line_a_caret_and_the_nearest_name() {
    let program =
        Program::parse_parts([("first", "ndvi = 1"), ("model.selp", "x = 2\né = 3 * ndiv")])
            .unwrap();
    let error = program.bind(&Bindings::new()).unwrap_err();
    let expected = "unknown name `ndiv`; did you mean `ndvi`?\n  at model.selp, line 2, column 9:\n    é = 3 * ndiv\n            ^^^^";
    assert_eq!((error.kind(), error.to_string().as_str()), (ErrorKind::Program, expected));
}

#[test]
fn malformed_text_names_what_is_missing() {
    for (text, part) in [
        ("", "empty"),
        ("# only this", "empty"),
        ("(1 + 2", "never closed"),
        ("1 + 2)", "not `)`"),
        ("1 ? 2", "the `:`"),
        ("x =", "the program ends"),
        ("2x", "not a number"),
        ("1.2.3", "not a number"),
        ("max(1,)", "expected a value"),
        ("lookup(t)", "takes 2 arguments"),
        ("1 $ 2", "unexpected character '$'"),
    ] {
        run(text).fails(&[part]);
    }
}

#[test]
fn long_programs_work_and_longer_ones_meet_a_limit() {
    let cases: String = (0..300).map(|case| format!("x == {case} ? {} : ", 2 * case)).collect();
    run(&format!("{cases} 0")).input("x", &[299u16, 7, 500]).gives(&[598u16, 14, 0]);
    run(&format!("{}1", "1+".repeat(9000))).gives(&[9001f32]);
    run(&format!("{}1{}", "(".repeat(100), ")".repeat(100))).gives(&[1u8]);

    run(&"(".repeat(10_000)).fails(&["nested more than 100 deep"]);
    run(&"-".repeat(10_000)).fails(&["nested more than 100 deep"]);
    run(&"1+".repeat(20_000)).fails(&["too long"]);
    run(&" ".repeat(2 << 20)).fails(&["too long"]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_gives_a_result_or_a_program_error(
        text in r"([-+*/%&|!?:=<>(),;#\n é.]|\*\*|<<|a|t|1|0x|1e9|18446744073709551615|nodata|lookup\(|fill\(|u8\(|min\(){0,12}",
    ) {
        if let Err(error) = run(&text).input("a", &[1i8]).table(&[2u8]).dtype() {
            prop_assert_eq!(error.kind(), ErrorKind::Program);
        }
    }
}
