//! Giving a program's names their values, statement by statement.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bindings::Binding;
use super::checks::expect_real;
use super::functions::{Rules, SHAPE_FUNCTIONS, functions};
use super::lexer::{self, Literal};
use super::parser::{Item, ItemKind, Statement};
use super::shapes::{self, Call};
use super::source::{Fault, Outcome, Span, fault, suggestion};
use super::typed::Typed;
use super::{Bindings, Layer, Layers, Program, spellings, warnings};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Domain, Node, Shape, Term, all, stretches_to, walk};
use crate::{DType, Error, Expr, Result, View};

const CONSTANTS: [&str; 4] = ["pi", "nan", "inf", "nodata"];
/// A generated program may make one mistake thousands of times.
const MOST_WARNINGS: usize = 10;
const MOST_STAGES: usize = 1000;
/// A loop's body is gone through several times, and loops may nest.
const MOST_ITEMS: usize = 500_000;
/// The characters of a call by which its stages are known.
const LABEL_LEN: usize = 60;

pub(super) fn bind<'a>(program: &Program, bindings: &Bindings<'a>) -> Result<Layers<'a>> {
    let domain = checked_domain(bindings)?;
    let text = &program.sources.text;
    let mut scope = Scope::new(text, bindings, domain.shape.clone().unwrap_or_default());
    let (mut layers, mut carried) = (Vec::with_capacity(program.statements.len()), Vec::new());
    for statement in &program.statements {
        let explain = |fault| program.sources.explain(&fault);
        let values = scope.statement(statement).map_err(explain)?;
        for (name, value, roundings) in values {
            scope.count_stages(&value, statement).map_err(explain)?;
            let layer = scope.layer(name, value, &roundings, &domain);
            match statement.repeat {
                Some(_) => carried.push((layers.len(), layer)),
                None => layers.push(layer),
            }
        }
    }
    let input = |(name, binding): &(String, Binding<'a>)| match binding {
        Binding::Input(input) => Some((name.clone(), input.term.value.clone())),
        _ => None,
    };
    let inputs = bindings.names.iter().filter_map(input).collect();
    let unused = scope.entries[..bindings.names.len()].iter().filter(|entry| !entry.is_used);
    let unused = unused.map(|entry| entry.name.to_owned()).collect();
    let warnings = warnings::of_lines(&program.sources, &program.statements).chain(scope.warnings);
    let warnings =
        warnings.take(MOST_WARNINGS).map(|fault| program.sources.explain(&fault).to_string());
    Ok(Layers { layers, carried, inputs, unused, warnings: warnings.collect() })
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

pub(super) enum Meaning<'p> {
    /// With the roundings on which it depends.
    Value(Typed, BTreeSet<usize>),
    Table(&'p View<'p>),
}

pub(super) struct Entry<'p> {
    name: &'p str,
    meaning: Meaning<'p>,
    is_used: bool,
}

/// A name, if there is one, with its value and the roundings on which that depends.
type Assignment<'p> = (Option<&'p str>, Typed, BTreeSet<usize>);

pub(super) struct Scope<'p> {
    pub text: &'p str,
    /// The bindings, and then the assignments. A later entry shadows an earlier one.
    pub entries: Vec<Entry<'p>>,
    pub rules: Rules,
    /// What all inputs broadcast to.
    shape: Shape,
    warnings: Vec<Fault>,
    /// How many have been worked out.
    items: usize,
    /// The nodes that were searched for stages, which keep their ids so, and the stages among them.
    searched: FxHashMap<usize, Node>,
    stages: usize,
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
        Self {
            text,
            entries,
            rules,
            shape,
            warnings: Vec::new(),
            items: 0,
            searched: FxHashMap::default(),
            stages: 0,
        }
    }

    fn layer<'a>(
        &self,
        name: Option<&str>,
        value: Typed,
        roundings: &BTreeSet<usize>,
        domain: &Domain,
    ) -> Layer<'a> {
        let domain = domain.with_shape(value.shape.or_else(|| domain.shape.clone()));
        let roundings = roundings.iter().map(|&rounding| &self.rules.roundings[rounding]);
        let roundings = roundings.filter(|rounding| {
            stretches_to(rounding.shape.as_deref().unwrap_or_default(), domain.shape())
        });
        let roundings = roundings.map(|rounding| {
            (
                self.text[rounding.span.clone()].to_owned(),
                Expr::new(rounding.condition.clone(), Ok(domain.clone())),
            )
        });
        let (roundings, kept) = (
            roundings.collect(),
            value.kept.map(|kept| Expr::new(kept.into(), Ok(domain.clone()))),
        );
        Layer {
            name: name.map(str::to_owned),
            expr: Expr::new(value.term, Ok(domain)),
            kept,
            roundings,
        }
    }

    fn count_stages(&mut self, value: &Typed, statement: &Statement) -> Outcome<()> {
        let is_new = |node: &Node| node.has_stages() && !self.searched.contains_key(&node.id());
        if !value.term.nodes().any(is_new) {
            return Ok(());
        }
        for node in
            walk(value.term.nodes(), |node| if is_new(node) { node.operands() } else { &[] })
        {
            let is_new = self.searched.insert(node.id(), node.clone()).is_none();
            self.stages += usize::from(is_new && node.as_stage().is_some());
        }
        if self.stages > MOST_STAGES {
            let at = statement.repeat.as_ref().map_or(&value.span, |looped| &looped.header);
            return fault(
                at,
                format!("a program may have {MOST_STAGES} stages, and this makes {}", self.stages),
            );
        }
        Ok(())
    }

    /// Has the stages of a value that have no label yet known by this text.
    pub fn label(&self, value: &Typed, at: &Span) {
        let text = || {
            let words =
                Vec::from_iter(self.text[at.clone()].split_whitespace().take(LABEL_LEN)).join(" ");
            let cut =
                words.char_indices().nth(LABEL_LEN).map(|(end, _)| format!("{}…", &words[..end]));
            cut.unwrap_or(words)
        };
        value
            .term
            .nodes()
            .filter(|node| node.has_stages())
            .for_each(|node| node.label_stages(text));
    }

    pub fn assign(&mut self, name: &'p str, value: Typed, roundings: BTreeSet<usize>) {
        self.entries.push(Entry {
            name,
            meaning: Meaning::Value(value, roundings),
            is_used: false,
        });
    }

    pub fn find(&mut self, name: &str) -> Option<&Meaning<'p>> {
        find(&mut self.entries, name)
    }

    /// A statement's one value, or the values that a loop carries.
    pub fn statement(&mut self, statement: &Statement) -> Outcome<SmallVec<[Assignment<'p>; 1]>> {
        if let Some(looped) = &statement.repeat {
            let count = self.repeat(statement, looped)?.len();
            let assignment = |entry: &Entry<'p>| match &entry.meaning {
                Meaning::Value(value, roundings) => {
                    Some((Some(entry.name), value.clone(), roundings.clone()))
                }
                Meaning::Table(_) => None,
            };
            self.rules.current_roundings.clear();
            return Ok(self.entries[self.entries.len() - count..]
                .iter()
                .filter_map(assignment)
                .collect());
        }
        let value = self.expression(&statement.items)?;
        let roundings = std::mem::take(&mut self.rules.current_roundings);
        let name = statement.name.clone().map(|span| &self.text[span]);
        if let (Some(name), Some(span)) = (name, &statement.name) {
            if CONSTANTS.contains(&name) {
                return fault(span, format!("`{name}` is a constant, and cannot be assigned"));
            }
            self.assign(name, value.clone(), roundings.clone());
        }
        Ok([(name, value, roundings)].into())
    }

    pub fn expression(&mut self, items: &[Item]) -> Outcome<Typed> {
        self.items += items.len();
        if self.items > MOST_ITEMS {
            return fault(
                &items[0].span,
                "the program is too long once its loops are written out: nest them less deeply",
            );
        }
        let mut stack: Vec<Typed> = Vec::with_capacity(8);
        for item in items {
            let first = stack.len() - item.kind.operand_count();
            let operands = SmallVec::<[&Typed; 4]>::from_iter(&stack[first..]);
            let mut value = self.item(item, &operands)?;
            value.span = operands.into_iter().fold(item.extent.clone(), |span: Span, operand| {
                span.start.min(operand.span.start)..span.end.max(operand.span.end)
            });
            stack.truncate(first);
            stack.push(value);
        }
        Ok(stack.pop().expect("the parser leaves one value"))
    }

    fn item(&mut self, Item { kind, span, extent }: &Item, operands: &[&Typed]) -> Outcome<Typed> {
        let name = &self.text[span.clone()];
        if let ItemKind::Call { keywords, .. } = kind
            && let Some(value) = self.call_with_shape(span, keywords, operands)?
        {
            self.label(&value, extent);
            return Ok(value);
        }
        let kept = shapes::selection_of(operands, span)?;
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
        let of_numbers = (!self.shape.is_empty())
            .then(|| warnings::of_whole_numbers(self.text, span, operands, &value));
        for warning in warnings::of_operation(self.text, span, operands)
            .into_iter()
            .chain(of_numbers.flatten())
        {
            // A loop's body is gone through several times.
            if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(Typed { shape, kept, ..value })
    }

    /// A call's value, if its function is one that uses an element's place.
    fn call_with_shape(
        &mut self,
        at: &Span,
        keywords: &[Span],
        operands: &[&Typed],
    ) -> Outcome<Option<Typed>> {
        let (text, name) = (self.text, &self.text[at.clone()]);
        let (arguments, options) = operands.split_at(operands.len() - keywords.len());
        let reducer = spellings::reducer_of(name, arguments.len());
        let taken = if reducer.is_some() { spellings::KEYWORDS } else { shapes::keywords_of(name) };
        if let Some(keyword) =
            keywords.iter().find(|keyword| !taken.contains(&&text[(*keyword).clone()]))
            && functions().any(|(known, _)| known == name)
        {
            let word = &text[keyword.clone()];
            return fault(keyword, format!("`{name}` takes no `{word}=`; to compare, write `==`"));
        }
        let call = || Call { text, at, arguments, keywords, options, shape: self.shape.clone() };
        match (reducer, SHAPE_FUNCTIONS.iter().find(|(known, _)| *known == name)) {
            (Some(reducer), _) => call().reduce(reducer, &self.rules).map(Some),
            (_, Some(&(_, count))) => call().value(&mut self.rules, count).map(Some),
            _ => Ok(None),
        }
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
            // A missing input is often called `x`, and seldom means that function.
            None if name.len() > 1 && functions().any(|(function, _)| function == name) => fault(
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
