//! The text language, which builds the same graph as the typed API.

mod bind;
pub(crate) mod bindings;
mod checks;
mod functions;
mod integers;
mod layers;
mod lexer;
mod loops;
pub(crate) mod origins;
mod pairs;
mod parser;
mod reducers;
mod shapes;
mod source;
mod spellings;
mod typed;
mod warnings;

pub use bindings::{Bindings, Precision};
pub use layers::{Layer, Layers};
pub(crate) use spellings::reducer_of;

use crate::Result;
use crate::error::fail;

/// The most text that a program may have, in bytes.
const MOST_BYTES: usize = 1 << 20;

/// A parsed program, apart from any arrays. It can be bound to one set of them after another.
///
/// ```
/// use selp::{Bindings, Program, prelude::*};
///
/// let program = Program::parse("ndvi = (nir - red) / (nir + red); ndvi > limit")?;
///
/// let device = Device::auto()?;
/// let (red, nir) = (device.upload(&[3u16, 1])?, device.upload(&[1u16, 3])?);
/// let bindings = Bindings::new().input("red", &red).input("nir", &nir).scalar("limit", 0.2);
/// let layers = program.bind(&bindings)?;
///
/// let ndvi = layers.get("ndvi")?.expr().into_typed::<f32>()?;
/// assert_eq!(ndvi.eval()?.download()?, [-0.5, 0.5]);
/// assert_eq!(layers.last().expr().into_typed::<bool>()?.count()?, 1);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    sources: source::Sources,
    /// Never empty.
    statements: Vec<parser::Statement>,
}

impl Program {
    /// Checks the syntax. Names and types are checked by [`bind`](Self::bind).
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_parts([("", text)])
    }

    /// Parses several texts as one program, in order. Each comes after its origin, such as a
    /// file's path, which errors name.
    pub fn parse_parts<'a>(parts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut sources = source::Sources::default();
        for (origin, text) in parts {
            if sources.text.len() + text.len() > MOST_BYTES {
                fail!(Program, "the program is too long: it may have {MOST_BYTES} bytes");
            }
            sources.push(origin, text);
        }
        let statements = parser::parse(&sources.text).map_err(|fault| sources.explain(&fault))?;
        if statements.is_empty() {
            fail!(Program, "the program is empty");
        }
        Ok(Self { sources, statements })
    }

    /// The number of statements outside loops, each of which gives a [`Layer`].
    pub fn statement_count(&self) -> usize {
        self.statements.iter().filter(|statement| statement.repeat.is_none()).count()
    }

    /// Gives each statement as an expression over the bound arrays. Nothing runs yet.
    ///
    /// This takes microseconds, and arrays of the same types share their kernels.
    pub fn bind<'a>(&self, bindings: &Bindings<'a>) -> Result<Layers<'a>> {
        bind::bind(self, bindings)
    }
}
