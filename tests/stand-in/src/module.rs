//! What the stand-in reads from PTX of one kernel.

use crate::codes::{INVALID_PTX, Outcome, UNSUPPORTED_PTX_VERSION, require};

const MOST_PARAMETER_BYTES: usize = 4096;
/// What a block may have without asking.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

pub struct Module {
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    pub most_threads: u32,
    pub most_shared_bytes: u32,
    pub traps: bool,
}

pub struct Parameter {
    pub bytes: usize,
    /// Whether it is whole words, any of which may be an address. A struct may have padding.
    pub is_words: bool,
}

impl Module {
    pub fn read(ptx: &str, cuda_version: i32) -> Outcome<Self> {
        let version = after(ptx, ".version ").and_then(|version| version.split_once('.'));
        let version = version.and_then(|(major, minor)| Some((number(major)?, number(minor)?)));
        let (major, minor) = version.ok_or(INVALID_PTX)?;
        let needed = 1000 * (major + 4) + 10 * minor;
        require(needed <= cuda_version as usize, UNSUPPORTED_PTX_VERSION)?;

        let module = Self::of_entry(ptx).ok_or(INVALID_PTX)?;
        let bytes: usize = module.parameters.iter().map(|it| it.bytes.next_multiple_of(8)).sum();
        require(bytes <= MOST_PARAMETER_BYTES, INVALID_PTX).map(|()| module)
    }

    fn of_entry(ptx: &str) -> Option<Self> {
        let (kernel, rest) = after(ptx, ".entry ")?.split_once('(')?;
        let (parameters, rest) = rest.split_once(')')?;
        let (directives, code) = rest.split_once('{')?;
        Some(Self {
            kernel: kernel.to_owned(),
            parameters: parameters.split(".param").skip(1).map(parameter).collect::<Option<_>>()?,
            most_threads: after(directives, ".maxntid ").map_or(Some(1024), number)? as u32,
            most_shared_bytes: DEFAULT_SHARED_BYTES,
            traps: code.contains("trap;"),
        })
    }
}

/// From `.align 8 .b8 name[40]`, or from `.u32 name`.
fn parameter(declaration: &str) -> Option<Parameter> {
    let bytes = match after(declaration, "[") {
        Some(count) => number(count)?,
        None => number(declaration.trim_start().get(2..)?)? / 8,
    };
    Some(Parameter { bytes, is_words: bytes == 8 || declaration.contains("selp_arguments") })
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1)
}

/// The number that `text` starts with.
fn number(text: &str) -> Option<usize> {
    text.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
