//! `repeat`: which names a loop carries, and the types that they settle in.

use std::collections::BTreeSet;

use super::bind::{Meaning, Scope};
use super::parser::{Repeat, Statement};
use super::source::{Fault, Outcome, Span, fault};
use super::typed::Typed;
use crate::Error;
use crate::graph::{Round, Shaped, repeat};

/// Why a loop failed: something in its body, or the loop as a whole.
enum Failure {
    Inside(Fault),
    Whole(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Whole(error)
    }
}

pub(super) fn assigned<'t>(text: &'t str, statements: &[Statement], names: &mut Vec<&'t str>) {
    for statement in statements {
        names.extend(
            statement.name.clone().map(|name| &text[name]).filter(|name| !names.contains(name)),
        );
        statement.repeat.iter().for_each(|inner| assigned(text, &inner.body, names));
    }
}

fn shaped(value: &Typed) -> Shaped {
    Shaped { term: value.term.clone(), shape: value.shape.clone().unwrap_or_default() }
}

impl<'p> Scope<'p> {
    /// Gives the names that the loop carries their values after it, and gives those names.
    pub fn repeat(&mut self, statement: &Statement, looped: &Repeat) -> Outcome<Vec<&'p str>> {
        let count = rounds(&self.expression(&statement.items)?)?;
        let mut names = Vec::new();
        assigned(self.text, &looped.body, &mut names);
        names.retain(|name| matches!(self.find(name), Some(Meaning::Value(..))));
        let mut roundings = BTreeSet::new();
        let first = self.values_of(&names, &looped.header, &mut roundings)?;

        // A literal takes its type from what it meets, so one round on the first values comes first.
        let (_, next) = self.round(looped, &names, &first, &mut roundings)?;
        let mut is_shapeless = Vec::from_iter(first.iter().map(|own| own.shape.is_none()));
        let first = first
            .iter()
            .zip(&next)
            .map(|(own, next)| Shaped {
                term: self.rules.convert(own, next.dtype()),
                ..shaped(own)
            })
            .collect();
        let typed = |values: &[Shaped], is_shapeless: &[bool]| {
            let own = |(value, &is_shapeless): (&Shaped, &bool)| {
                let shape =
                    Some(value.shape.clone()).filter(|shape| !(is_shapeless && shape.is_empty()));
                Typed { shape, ..Typed::new(value.term.clone(), &looped.header) }
            };
            Vec::from_iter(values.iter().zip(is_shapeless).map(own))
        };
        let last = repeat(first, count, |carried| {
            let (until, next) = self
                .round(looped, &names, &typed(carried, &is_shapeless), &mut roundings)
                .map_err(Failure::Inside)?;
            for (is_shapeless, next) in is_shapeless.iter_mut().zip(&next) {
                *is_shapeless &=
                    next.shape.is_none() && until.iter().all(|until| until.shape.is_none());
            }
            let until = until.map(|until| Shaped { term: until.condition(), ..shaped(&until) });
            Ok(Round { until, next: next.iter().map(shaped).collect() })
        });
        let last = last.map_err(|failure| match failure {
            Failure::Inside(fault) => fault,
            Failure::Whole(error) => {
                Fault { span: looped.header.clone(), message: error.to_string() }
            }
        })?;

        // A rounding of one round's own values cannot be counted outside it.
        roundings.retain(|&nth| {
            !self.rules.roundings[nth].condition.nodes().any(|node| node.has_stages())
        });
        for (name, value) in names.iter().zip(typed(&last, &is_shapeless)) {
            self.label(&value, &looped.header);
            self.assign(name, value, roundings.clone());
        }
        Ok(names)
    }

    fn values_of(
        &mut self,
        names: &[&str],
        at: &Span,
        roundings: &mut BTreeSet<usize>,
    ) -> Outcome<Vec<Typed>> {
        let value = |name: &&str| match self.find(name) {
            Some(Meaning::Value(value, own)) if value.kept.is_none() => {
                roundings.extend(own);
                Ok(value.clone())
            }
            _ => {
                fault(at, format!("a loop cannot carry `{name}`, whose length depends on the data"))
            }
        };
        names.iter().map(value).collect()
    }

    /// The condition, and the values after the body, each in a type that holds the one before too.
    fn round(
        &mut self,
        looped: &Repeat,
        names: &[&'p str],
        values: &[Typed],
        roundings: &mut BTreeSet<usize>,
    ) -> Outcome<(Option<Typed>, Vec<Typed>)> {
        let outside = self.entries.len();
        names
            .iter()
            .zip(values)
            .for_each(|(name, value)| self.assign(name, value.clone(), BTreeSet::new()));
        let until = looped.until.as_ref().map(|items| self.expression(items)).transpose()?;
        if let Some(until) = until.as_ref().filter(|until| until.kept.is_some()) {
            return fault(
                &until.span,
                "a loop's condition cannot be a selection, whose length depends on the data",
            );
        }
        looped.body.iter().try_for_each(|statement| self.statement(statement).map(drop))?;
        let mut next = self.values_of(names, &looped.header, roundings)?;
        self.entries.truncate(outside);
        for (value, next) in values.iter().zip(&mut next) {
            // What a first round happens to give says nothing of the later ones.
            next.whole = None;
            let dtype = self.rules.common_type(&[next, value])?;
            *next = Typed {
                shape: next.shape.clone(),
                ..Typed::new(self.rules.convert(next, dtype), &next.span)
            };
        }
        Ok((until, next))
    }
}

fn rounds(count: &Typed) -> Outcome<u32> {
    let Some(known) = count.known() else {
        return fault(
            &count.span,
            "a loop's count is a whole number, made of literals and scalars",
        );
    };
    match count.whole.or(known.whole()).map(u32::try_from) {
        Some(Ok(count)) => Ok(count),
        _ => fault(
            &count.span,
            format!("a loop's count is a whole number from 0 to {}, and {known} is not", u32::MAX),
        ),
    }
}
