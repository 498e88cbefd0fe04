//! Giving a program's names their values, statement by statement.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::bindings::Binding;
use super::checks::expect_real;
use super::functions::{Rules, SHAPE_FUNCTIONS, functions};
use super::lexer::{self, Literal};
use super::parser::{Item, ItemKind, Statement};
use super::shapes::{self, Call};
use super::source::{Fault, Outcome, Span, fault, suggestion};
use super::typed::Typed;
use super::{Bindings, Layer, Layers, Program, warnings};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Domain, Node, Shape, Term, all, stretches_to};
use crate::{DType, Error, Expr, Result, View};

const CONSTANTS: [&str; 4] = ["pi", "nan", "inf", "nodata"];
/// A generated program may make one mistake thousands of times.
const MOST_WARNINGS: usize = 10;

pub(super) fn bind<'a>(program: &Program, bindings: &Bindings<'a>) -> Result<Layers<'a>> {
    let domain = checked_domain(bindings)?;
    let text = &program.sources.text;
    let mut scope = Scope::new(text, bindings, domain.shape.clone().unwrap_or_default());
    let mut layers = Vec::with_capacity(program.statements.len());
    for statement in &program.statements {
        let (Typed { term, shape, .. }, roundings) =
            scope.statement(statement).map_err(|fault| program.sources.explain(&fault))?;
        let domain = domain.with_shape(shape.or_else(|| domain.shape.clone()));
        let roundings = roundings.iter().map(|&rounding| &scope.rules.roundings[rounding]);
        let roundings = roundings.filter(|rounding| {
            stretches_to(rounding.shape.as_deref().unwrap_or_default(), domain.shape())
        });
        let roundings = roundings.map(|rounding| {
            (
                text[rounding.span.clone()].to_owned(),
                Expr::new(rounding.condition.clone(), Ok(domain.clone())),
            )
        });
        layers.push(Layer {
            name: statement.name.clone().map(|name| text[name].to_owned()),
            expr: Expr::new(term, Ok(domain.clone())),
            roundings: roundings.collect(),
        });
    }
    let unused = scope.entries[..bindings.names.len()].iter().filter(|entry| !entry.is_used);
    let unused = unused.map(|entry| entry.name.to_owned()).collect();
    let warnings = warnings::of_lines(&program.sources, &program.statements).chain(scope.warnings);
    let warnings =
        warnings.take(MOST_WARNINGS).map(|fault| program.sources.explain(&fault).to_string());
    Ok(Layers { layers, unused, warnings: warnings.collect() })
}

/// The device and shape of all that is bound, once its names are found usable.
fn checked_domain(bindings: &Bindings<'_>) -> Result<Domain> {
    let mut seen = SmallVec::<[(&str, Domain); 4]>::new();
    for (name, binding) in &bindings.names {
        if !lexer::is_name(name) {
            fail!(
                Argument,
                "`{name}` is not a name: use letters, digits and `_`, and no digit first"
            );
        }
        if CONSTANTS.contains(&name.as_str()) {
            fail!(
                Argument,
                "`{name}` is a constant, so it cannot name an input, a scalar or a table"
            );
        }
        let domain = match binding {
            Binding::Input(input) => input.domain()?.clone(),
            Binding::Table(table) => Domain::on(table.device()),
            Binding::Scalar(_) => Domain::default(),
        };
        for (earlier, earlier_domain) in &seen {
            if earlier == name {
                fail!(Argument, "`{name}` is given twice");
            }
            earlier_domain.clone().include(&domain).map_err(|error| {
                Error::new(error.kind(), format!("`{earlier}` and `{name}` do not fit: {error}"))
            })?;
        }
        seen.push((name, domain));
    }
    let mut all = Domain::default();
    seen.iter().try_for_each(|(_, domain)| all.include(domain)).map(|()| all)
}

enum Meaning<'p> {
    /// With the roundings on which it depends.
    Value(Typed, BTreeSet<usize>),
    Table(&'p View<'p>),
}

struct Entry<'p> {
    name: &'p str,
    meaning: Meaning<'p>,
    is_used: bool,
}

struct Scope<'p> {
    text: &'p str,
    /// The bindings, and then the assignments. A later entry shadows an earlier one.
    entries: Vec<Entry<'p>>,
    rules: Rules,
    /// What all inputs broadcast to.
    shape: Shape,
    warnings: Vec<Fault>,
}

impl<'p> Scope<'p> {
    fn new(text: &'p str, bindings: &'p Bindings<'p>, shape: Shape) -> Self {
        let rules = Rules::new(bindings);
        let entry = |(name, binding): &'p (String, Binding<'p>)| {
            let value = |typed| Meaning::Value(typed, BTreeSet::new());
            let meaning = match binding {
                Binding::Input(input) => {
                    let shape = input.domain().ok().and_then(|domain| domain.shape.clone());
                    value(Typed { shape, ..Typed::new(rules.in_precision(&input.term), &(0..0)) })
                }
                Binding::Scalar(scalar) => {
                    value(Typed::number(*scalar, rules.precision, Node::scalar, &(0..0)))
                }
                Binding::Table(table) => Meaning::Table(table),
            };
            Entry { name, meaning, is_used: false }
        };
        let entries = bindings.names.iter().map(entry).collect();
        Self { text, entries, rules, shape, warnings: Vec::new() }
    }

    /// The statement's value, and the roundings on which it depends.
    fn statement(&mut self, statement: &Statement) -> Outcome<(Typed, BTreeSet<usize>)> {
        let mut stack: Vec<Typed> = Vec::with_capacity(8);
        for item in &statement.items {
            let operand_count = match item.kind {
                ItemKind::Number(_) | ItemKind::Name | ItemKind::Word => 0,
                ItemKind::Unary(_) | ItemKind::Lookup { .. } => 1,
                ItemKind::Binary(_) => 2,
                ItemKind::Select => 3,
                ItemKind::Call { arguments, .. } => arguments,
            };
            let first = stack.len() - operand_count;
            let operands = SmallVec::<[&Typed; 4]>::from_iter(&stack[first..]);
            let mut value = self.item(item, &operands)?;
            value.span = operands.into_iter().fold(item.extent.clone(), |span: Span, operand| {
                span.start.min(operand.span.start)..span.end.max(operand.span.end)
            });
            stack.truncate(first);
            stack.push(value);
        }
        let value = stack.pop().expect("the parser leaves one value");
        let roundings = std::mem::take(&mut self.rules.current_roundings);
        if let Some(span) = &statement.name {
            let name = &self.text[span.clone()];
            if CONSTANTS.contains(&name) {
                return fault(span, format!("`{name}` is a constant, and cannot be assigned"));
            }
            let meaning = Meaning::Value(value.clone(), roundings.clone());
            self.entries.push(Entry { name, meaning, is_used: false });
        }
        Ok((value, roundings))
    }

    fn item(&mut self, Item { kind, span, .. }: &Item, operands: &[&Typed]) -> Outcome<Typed> {
        let name = &self.text[span.clone()];
        if let ItemKind::Call { keyword, .. } = kind
            && let Some(value) = self.call_with_shape(span, keyword.as_ref(), operands)?
        {
            return Ok(value);
        }
        let (shape, rules) = (shapes::broadcast_of(operands, span)?, &mut self.rules);
        let value = match *kind {
            ItemKind::Name => return self.value(span),
            ItemKind::Number(literal) => return Ok(Typed::literal(literal, rules.precision, span)),
            // Only its text matters.
            ItemKind::Word => return Ok(Typed::new(Term::nodata(DType::Bool), span)),
            ItemKind::Unary(symbol) => rules.unary(symbol, operands[0], span)?,
            ItemKind::Binary(symbol) => rules.binary(symbol, operands[0], operands[1], span)?,
            ItemKind::Select => rules.select(operands[0], operands[1], operands[2], span)?,
            ItemKind::Call { .. } => rules.call(name, operands, span)?,
            ItemKind::Lookup { ref table } => self.lookup(table, operands[0])?,
        };
        self.warnings.extend(warnings::of_operation(self.text, span, operands));
        if !self.shape.is_empty() {
            self.warnings.extend(warnings::of_whole_numbers(self.text, span, operands, &value));
        }
        Ok(Typed { shape, ..value })
    }

    /// A call's value, if its function is one that uses an element's place.
    fn call_with_shape(
        &mut self,
        at: &Span,
        keyword: Option<&Span>,
        operands: &[&Typed],
    ) -> Outcome<Option<Typed>> {
        let (text, name) = (self.text, &self.text[at.clone()]);
        if let Some(keyword) = keyword
            && functions().any(|(known, _)| known == name)
            && shapes::keyword_of(name) != Some(&text[keyword.clone()])
        {
            let word = &text[keyword.clone()];
            return fault(keyword, format!("`{name}` takes no `{word}=`; to compare, write `==`"));
        }
        let Some(&(_, count)) = SHAPE_FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            return Ok(None);
        };
        let (arguments, option) =
            operands.split_at(operands.len() - usize::from(keyword.is_some()));
        let call = Call {
            text,
            at,
            arguments,
            option: option.first().copied(),
            shape: self.shape.clone(),
        };
        call.value(&mut self.rules, count).map(Some)
    }

    fn value(&mut self, span: &Span) -> Outcome<Typed> {
        let name = &self.text[span.clone()];
        let real = |narrow, wide| {
            Ok(Typed::literal(Literal::Real(narrow, wide), self.rules.precision, span))
        };
        match name {
            "pi" => return real(std::f32::consts::PI, std::f64::consts::PI),
            "nan" => return real(f32::NAN, f64::NAN),
            "inf" => return real(f32::INFINITY, f64::INFINITY),
            // As the narrowest of values, it takes the type of whatever it meets.
            "nodata" => {
                return Ok(Typed { whole: Some(0), ..Typed::new(Term::nodata(DType::Bool), span) });
            }
            _ => {}
        }
        match find(&mut self.entries, name) {
            Some(Meaning::Value(value, roundings)) => {
                self.rules.current_roundings.extend(roundings);
                Ok(value.clone())
            }
            Some(Meaning::Table(_)) => {
                fault(span, format!("`{name}` is a table: write `lookup({name}, index)`"))
            }
            None if functions().any(|(function, _)| function == name) => fault(
                span,
                format!("unknown name `{name}`; the function of that name needs arguments"),
            ),
            None => {
                let known = self.entries.iter().map(|entry| entry.name).chain(CONSTANTS);
                fault(span, format!("unknown name `{name}`{}", suggestion(name, known)))
            }
        }
    }

    fn lookup(&mut self, table: &Span, index: &Typed) -> Outcome<Typed> {
        let name = &self.text[table.clone()];
        let Some(&Meaning::Table(view)) = find(&mut self.entries, name) else {
            let tables =
                self.entries.iter().filter(|entry| matches!(entry.meaning, Meaning::Table(_)));
            let nearest = suggestion(name, tables.map(|entry| entry.name));
            return fault(table, format!("`{name}` is not a table{nearest}"));
        };
        expect_real("lookup", &[index])?;
        let mut index = index.term.clone();
        if index.dtype().is_real() {
            // This fails for NaN too, which the cast would turn into 0.
            let inside = Node::apply(&table::ge, [&index.value, &Node::whole(0, index.dtype())]);
            index.valid = all([&index.valid, &Some(inside)]);
        }
        Ok(Typed::new(
            self.rules.in_precision(&index.lookup(view.raw.bytes(), view.dtype())),
            table,
        ))
    }
}

fn find<'e, 'p>(entries: &'e mut [Entry<'p>], name: &str) -> Option<&'e Meaning<'p>> {
    let entry = entries.iter_mut().rfind(|entry| entry.name == name)?;
    entry.is_used = true;
    Some(&entry.meaning)
}
