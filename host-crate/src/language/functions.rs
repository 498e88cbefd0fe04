//! What each operator and function means, and the types in which it runs.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::checks::{expect_count, expect_integers, expect_real};
use super::source::{Outcome, Span, fault, suggestion};
use super::spellings::{SPELLINGS, counterpart, reducers};
use super::typed::Typed;
use super::{Bindings, Precision, integers};
use crate::DType;
use crate::graph::operations::{Op, Role, Row, table};
use crate::graph::{Node, Shape, Term, all, contracted, whole_power};

/// The functions that are not rows of the table, with their numbers of arguments.
const SPECIAL_FUNCTIONS: &[(&str, usize)] =
    &[("where", 3), ("select", 3), ("isnodata", 1), ("fill", 2), ("lookup", 2)];

/// Those that use an element's place. A `stack` takes any number of arguments.
pub(super) const SHAPE_FUNCTIONS: &[(&str, usize)] = &[
    ("index", 1),
    ("row", 0),
    ("col", 0),
    ("x", 0),
    ("y", 0),
    ("xres", 0),
    ("yres", 0),
    ("neighbor", 3),
    ("at", 2),
    ("stack", 2),
    ("cumsum", 1),
    ("compress", 2),
    ("nonzero", 1),
];

fn named_rows() -> impl Iterator<Item = (&'static str, &'static Row)> {
    let named = table::ALL.iter().filter(|row| matches!(row.role, Role::function | Role::cast));
    named.map(|&row| (row.name, row)).chain(SPELLINGS.iter().copied())
}

/// Each function's name and number of arguments.
pub(super) fn functions() -> impl Iterator<Item = (&'static str, usize)> {
    named_rows()
        .map(|(name, row)| (name, row.is_generic.len()))
        .chain(SPECIAL_FUNCTIONS.iter().chain(SHAPE_FUNCTIONS).copied())
        .chain(reducers())
}

/// An integer that arithmetic may round.
pub(super) struct Rounding {
    pub integer: Node,
    pub span: Span,
    pub condition: Term,
    pub shape: Option<Shape>,
}

/// A program's rules of arithmetic, and the roundings that they have led to.
pub(super) struct Rules {
    pub precision: Precision,
    zero_safe: bool,
    contracts: bool,
    pub transform: Option<[f64; 6]>,
    pub roundings: Vec<Rounding>,
    /// The roundings on which the current statement depends.
    pub current_roundings: BTreeSet<usize>,
}

impl Rules {
    pub fn new(bindings: &Bindings<'_>) -> Self {
        Self {
            precision: bindings.chosen_precision(),
            zero_safe: bindings.zero_safe,
            contracts: bindings.contracts,
            transform: bindings.transform,
            roundings: Vec::new(),
            current_roundings: BTreeSet::new(),
        }
    }

    /// A real or complex value in the program's precision. An integer stays as it is.
    pub fn in_precision(&self, term: &Term) -> Term {
        match term.dtype() {
            dtype if dtype.is_complex() => term.cast(self.precision.complex()),
            dtype if dtype.is_real() || dtype.is_half() => term.cast(self.precision.real()),
            _ => term.clone(),
        }
    }

    pub fn unary(&mut self, symbol: &str, x: &Typed, at: &Span) -> Outcome<Typed> {
        match (symbol, x.whole) {
            ("!", _) => {
                Ok(Typed::new(Term::run(table::not.of(DType::Bool), &[&x.condition()]), at))
            }
            (_, Some(whole)) if x.range().is_some() => Ok(x.derived_whole(-whole, self.precision)),
            (_, whole) => {
                let whole = whole.map(|whole| -whole).filter(|&whole| whole >= i64::MIN.into());
                Ok(Typed { whole, ..self.apply(&table::neg, symbol, &[x], at)? })
            }
        }
    }

    pub fn binary(&mut self, symbol: &str, a: &Typed, b: &Typed, at: &Span) -> Outcome<Typed> {
        let row = match symbol {
            "&&" | "||" => {
                let row = if symbol == "&&" { &table::and } else { &table::or };
                return Ok(Typed::new(
                    Term::run(row.of(DType::Bool), &[&a.condition(), &b.condition()]),
                    at,
                ));
            }
            "<<" | ">>" => {
                expect_integers(symbol, &[a, b])?;
                let row = if symbol == "<<" { &table::shl } else { &table::shr };
                return Ok(exact_result(integers::shift(row, a, b)?, &[a, b], at));
            }
            "**" => return self.power(symbol, a, b, at),
            "*" if self.zero_safe => &table::mul_or_zero,
            "/" if self.zero_safe => &table::div_or_zero,
            "+" => &table::add,
            "-" => &table::sub,
            "*" => &table::mul,
            "/" => &table::div,
            "%" => &table::rem,
            "&" => &table::and,
            "|" => &table::or,
            "<" => &table::lt,
            "<=" => &table::le,
            ">" => &table::gt,
            ">=" => &table::ge,
            "==" => &table::eq,
            "!=" => &table::ne,
            _ => unreachable!("the parser has no operator `{symbol}`"),
        };
        // An integer is compared exactly with a whole number, even one that is written as `1e18`.
        let as_integer = |operand: &Typed, other: &Typed| match operand.whole {
            Some(whole)
                if row.role == Role::comparison
                    && operand.range().is_none()
                    && other.whole.is_none() =>
            {
                other.range().map(|_| operand.derived_whole(whole, self.precision))
            }
            _ => None,
        };
        let (exact_a, exact_b) = (as_integer(a, b), as_integer(b, a));
        self.apply(row, symbol, &[exact_a.as_ref().unwrap_or(a), exact_b.as_ref().unwrap_or(b)], at)
    }

    pub fn call(&mut self, name: &str, arguments: &[&Typed], at: &Span) -> Outcome<Typed> {
        let Some((_, count)) = functions().find(|&(known, _)| known == name) else {
            let advice = match counterpart(name) {
                Some(ours) => format!("; write `{ours}`"),
                None => suggestion(name, functions().map(|(known, _)| known)),
            };
            return fault(at, format!("unknown function `{name}`{advice}"));
        };
        expect_count(name, count, arguments, at)?;
        match (name, arguments) {
            ("where" | "select", [condition, a, b]) => self.select(condition, a, b, at),
            ("isnodata", [x]) => Ok(Typed::new(x.term.is_nodata(), at)),
            ("fill", [x, filler]) => {
                self.arms(x, filler).map(|[x, filler]| Typed::new(x.fill(&filler), at))
            }
            _ => match named_rows().find(|&(known, _)| known == name) {
                Some((_, row)) => self.call_row(row, name, arguments, at),
                None => unreachable!("the parser takes `{name}` itself"),
            },
        }
    }

    fn call_row(
        &mut self,
        row: &Row,
        name: &str,
        arguments: &[&Typed],
        at: &Span,
    ) -> Outcome<Typed> {
        match (row.op, arguments) {
            (Op::pow, [base, exponent]) => self.power(name, base, exponent, at),
            (Op::clamp, [x, lo, hi])
                if arguments.iter().all(|argument| argument.range().is_some()) =>
            {
                let raised = self.apply(&table::max, name, &[x, lo], at)?;
                self.apply(&table::min, name, &[&raised, hi], at)
            }
            (Op::wrapping_add | Op::wrapping_sub | Op::wrapping_mul, _) => {
                expect_integers(name, arguments)?;
                Ok(exact_result(integers::wrapping(row, arguments)?, arguments, at))
            }
            _ if row.role == Role::cast => {
                expect_real(name, arguments)?;
                Ok(Typed::new(arguments[0].term.cast(row.operations[0].result), at))
            }
            _ => self.apply(row, name, arguments, at),
        }
    }

    pub fn select(&mut self, condition: &Typed, a: &Typed, b: &Typed, at: &Span) -> Outcome<Typed> {
        let [a, b] = self.arms(a, b)?;
        Ok(Typed::new(condition.condition().select(&a, &b), at))
    }

    /// Two values of which one will be picked, in one type.
    fn arms(&mut self, a: &Typed, b: &Typed) -> Outcome<[Term; 2]> {
        let dtype = self.common_type(&[a, b])?;
        Ok([a, b].map(|arm| self.convert(arm, dtype)))
    }

    /// The type that holds each of some values, of which one will be picked.
    pub fn common_type(&self, values: &[&Typed]) -> Outcome<DType> {
        self.key(&table::select, "?", values)?.map_or_else(|| integers::no_common_type(values), Ok)
    }

    fn power(&mut self, name: &str, base: &Typed, exponent: &Typed, at: &Span) -> Outcome<Typed> {
        let whole =
            exponent.term.value.known().and_then(|raw| i32::try_from(raw.value().whole()?).ok());
        let is_complex = base.dtype().is_complex();
        match whole {
            // A scalar exponent stays a parameter, so that changing it assembles nothing.
            Some(whole) if is_complex || exponent.term.value.is_constant() => {
                let base = self.convert(
                    base,
                    if is_complex { self.precision.complex() } else { self.precision.real() },
                );
                let valid = all([&base.valid, &exponent.term.valid]);
                Ok(Typed::new(Term { value: whole_power(&base.value, whole), valid }, at))
            }
            None if is_complex => fault(
                &exponent.span,
                "a complex power needs a whole exponent; write `exp(b * ln(a))`",
            ),
            _ => self.apply(&table::pow, name, &[base, exponent], at),
        }
    }

    /// A row's operation, which the program calls `name`.
    fn apply(&mut self, row: &Row, name: &str, operands: &[&Typed], at: &Span) -> Outcome<Typed> {
        let generic = operands.iter().zip(row.is_generic).filter(|(_, is_generic)| **is_generic);
        let generic: SmallVec<[&Typed; 4]> = generic.map(|(&operand, _)| operand).collect();
        let Some(key) = self.key(row, name, &generic)? else {
            return Ok(exact_result(integers::across_signs(row, operands)?, operands, at));
        };
        let operation = row.of(key);
        let mut terms = SmallVec::<[Term; 4]>::new();
        for (&operand, &dtype) in operands.iter().zip(operation.operands) {
            if !dtype.is_complex() {
                expect_real(name, &[operand])?;
            }
            terms.push(self.convert(operand, dtype));
        }
        let mut term = Term::run(operation, &SmallVec::<[&Term; 4]>::from_iter(&terms));
        if self.contracts {
            term.value = contracted(term.value);
        }
        Ok(exact_result(term, operands, at))
    }

    /// The type in which a row runs on these operands. None for integers that no one type holds.
    fn key(&self, row: &Row, name: &str, operands: &[&Typed]) -> Outcome<Option<DType>> {
        let takes = |dtype| row.get(dtype).is_some();
        let all_are = |test: fn(&Typed) -> bool| operands.iter().all(|operand| test(operand));
        if all_are(|operand| operand.dtype() == DType::Bool) && takes(DType::Bool) {
            return Ok(Some(DType::Bool));
        }
        if all_are(|operand| operand.range().is_some()) && takes(DType::I64) {
            return Ok(integers::common_type(operands));
        }
        if !takes(DType::F64) {
            expect_integers(name, operands)?;
        }
        if !all_are(|operand| !operand.dtype().is_complex()) && takes(DType::ComplexF64) {
            return Ok(Some(self.precision.complex()));
        }
        Ok(Some(self.precision.real()))
    }

    pub fn convert(&mut self, operand: &Typed, dtype: DType) -> Term {
        if (dtype.is_real() || dtype.is_complex())
            && let Some(condition) = integers::rounding(operand, self.precision.real())
        {
            let integer = operand.term.value.clone();
            let known =
                self.roundings.iter().position(|rounding| rounding.integer.id() == integer.id());
            self.current_roundings.insert(known.unwrap_or(self.roundings.len()));
            if known.is_none() {
                let (span, shape) = (operand.span.clone(), operand.shape.clone());
                self.roundings.push(Rounding { integer, span, condition, shape });
            }
        }
        operand.term.cast(dtype)
    }
}

/// An integer made from whole literals is one too.
fn exact_result(term: Term, operands: &[&Typed], at: &Span) -> Typed {
    let is_literal =
        term.dtype().is_integer() && operands.iter().all(|operand| operand.whole.is_some());
    let whole = term.value.known().filter(|_| is_literal).and_then(|raw| raw.value().whole());
    Typed { whole, ..Typed::new(term, at) }
}
