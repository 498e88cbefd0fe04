//! A bound program's results.

use super::source::suggestion;
use crate::error::fail;
use crate::{Expr, Result};

/// The statements of a bound program, each as an expression.
#[derive(Clone, Debug)]
pub struct Layers<'a> {
    /// Never empty.
    pub(super) layers: Vec<Layer<'a>>,
    pub(super) unused: Vec<String>,
    pub(super) warnings: Vec<String>,
}

/// One statement of a bound program.
#[derive(Clone, Debug)]
pub struct Layer<'a> {
    pub(super) name: Option<String>,
    pub(super) expr: Expr<'a>,
    pub(super) roundings: Vec<(String, Expr<'a, bool>)>,
}

impl<'a> Layers<'a> {
    /// All of them, in the program's order.
    pub fn all(&self) -> &[Layer<'a>] {
        &self.layers
    }

    /// The last statement, which is the default output.
    pub fn last(&self) -> &Layer<'a> {
        &self.layers[self.layers.len() - 1]
    }

    /// The last statement that assigns `name`.
    pub fn get(&self, name: &str) -> Result<&Layer<'a>> {
        let Some(layer) = self.layers.iter().rfind(|layer| layer.name() == Some(name)) else {
            let names = self.layers.iter().filter_map(Layer::name);
            fail!(Program, "the program does not assign `{name}`{}", suggestion(name, names));
        };
        Ok(layer)
    }

    /// The inputs, scalars and tables that the program never names.
    pub fn unused(&self) -> &[String] {
        &self.unused
    }

    /// The first few places where the program is valid but seldom means what it says, such as
    /// `a == nodata`. Each text names the cure, and shows its line as an error does.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl<'a> Layer<'a> {
    /// The name that is assigned, unless the statement is a bare expression.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The value. One that is made of literals and scalars has the shape of the program, which
    /// without inputs is a single value.
    pub fn expr(&self) -> Expr<'a> {
        self.expr.clone()
    }

    /// Each integer of which this layer's arithmetic may round some values: its text in the
    /// program, and the condition that holds where it does.
    pub fn roundings(&self) -> impl Iterator<Item = (&str, &Expr<'a, bool>)> {
        self.roundings.iter().map(|(text, condition)| (text.as_str(), condition))
    }
}
