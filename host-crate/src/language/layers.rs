//! A bound program's results.

use super::source::suggestion;
use crate::error::fail;
use crate::graph::{Node, walk};
use crate::{Array, Error, ErrorKind, Explanation, Expr, Formula, Result};

/// The statements of a bound program, each as an expression.
#[derive(Clone)]
pub struct Layers<'a> {
    /// Never empty.
    pub(super) layers: Vec<Layer<'a>>,
    /// What loops leave in the names that they carry, each with the number of layers before it.
    pub(super) carried: Vec<(usize, Layer<'a>)>,
    /// The name and the value of each.
    pub(super) inputs: Vec<(String, Node)>,
    pub(super) unused: Vec<String>,
    pub(super) warnings: Vec<String>,
}

/// One statement of a bound program.
#[derive(Clone, Debug)]
pub struct Layer<'a> {
    pub(super) name: Option<String>,
    pub(super) expr: Expr<'a>,
    /// For a selection: where the elements of `expr` are kept.
    pub(super) kept: Option<Expr<'a, bool>>,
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

    /// The stages of some of its layers, the inputs that each reads, and the passes that they take.
    ///
    /// # Errors
    /// If a layer's shapes or devices do not agree.
    pub fn explain(&self, layers: &[&Layer<'a>]) -> Result<Explanation> {
        let root = |layer: &&Layer<'a>| {
            let nodes =
                layer.expr.term.nodes().chain(layer.kept.iter().map(|kept| &kept.term.value));
            Ok((nodes.cloned().collect(), layer.expr.shape()?.into()))
        };
        let reads = |value: &Node, leaf: &Node| {
            walk([value], Node::operands).iter().any(|node| node.id() == leaf.id())
        };
        let name = |leaf: &Node| {
            self.inputs.iter().find(|(_, value)| reads(value, leaf)).map(|(name, _)| name.clone())
        };
        Ok(Explanation::of(
            &layers.iter().map(root).collect::<Result<Vec<_>>>()?,
            &Default::default(),
            &name,
        ))
    }

    /// The last statement that assigns `name`, or what a later loop leaves in it.
    pub fn get(&self, name: &str) -> Result<&Layer<'a>> {
        let carried = self.carried.iter().map(|(before, layer)| (*before, layer));
        let named = carried
            .chain(self.layers.iter().enumerate())
            .filter(|(_, layer)| layer.name() == Some(name));
        let Some((_, layer)) = named.max_by_key(|&(before, _)| before) else {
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
    ///
    /// The length of a [`selection`](Self::selection) depends on the data, so it is no expression,
    /// and this one has an error. [`eval`](Self::eval) takes any layer.
    pub fn expr(&self) -> Expr<'a> {
        let message = "the length of a `compress` or a `nonzero` depends on the data, so it cannot be used here: write it to an array first";
        match self.kept {
            Some(_) => {
                Expr::new(self.expr.term.clone(), Err(Error::new(ErrorKind::Shape, message)))
            }
            None => self.expr.clone(),
        }
    }

    /// For a `compress` or a `nonzero`: the values that it selects from, and where it keeps them.
    pub fn selection(&self) -> Option<(Expr<'a>, Expr<'a, bool>)> {
        self.kept.clone().map(|kept| (self.expr.clone(), kept))
    }

    /// Computes the layer as a new array, as [`Formula::eval`] or [`Formula::compress`] does.
    pub fn eval(&self) -> Result<Array> {
        self.kept.as_ref().map_or_else(|| self.expr.eval(), |kept| self.expr.compress(kept))
    }

    /// Each integer of which this layer's arithmetic may round some values: its text in the
    /// program, and the condition that holds where it does.
    pub fn roundings(&self) -> impl Iterator<Item = (&str, &Expr<'a, bool>)> {
        self.roundings.iter().map(|(text, condition)| (text.as_str(), condition))
    }
}

impl std::fmt::Debug for Layers<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = formatter.debug_struct("Layers");
        fields.field("layers", &self.layers).field("unused", &self.unused);
        fields.field("warnings", &self.warnings).finish_non_exhaustive()
    }
}
