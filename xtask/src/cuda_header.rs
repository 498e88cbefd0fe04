//! `selp.cuh`: the Rust-compiled bodies as inline PTX, in C++ functions.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::files::read;
use crate::ptx::{self, BODIES, BODY_PREFIX, Module};
use crate::{build_ptx, root};

/// The operators that C++ lacks for complex numbers, or that its compiler would fuse.
const OPERATORS: [&str; 7] = ["select", "add", "sub", "mul", "div", "rem", "neg"];
/// Each type's name in Rust, and its spellings in C++.
const TYPES: [(&str, &[&str]); 13] = [
    ("bool", &["bool"]),
    ("u8", &["unsigned char"]),
    ("i8", &["signed char"]),
    ("u16", &["unsigned short"]),
    ("i16", &["short"]),
    ("u32", &["unsigned"]),
    ("i32", &["int"]),
    ("u64", &["unsigned long long", "unsigned long"]),
    ("i64", &["long long", "long"]),
    ("f32", &["float"]),
    ("f64", &["double"]),
    ("cf32", &["float2"]),
    ("cf64", &["double2"]),
];

/// A C++ function, and the body that it runs. Types are spelt as in C++.
struct Function {
    name: String,
    /// Each one's type and name.
    operands: Vec<(&'static str, String)>,
    /// None for all of the body's 32-bit words.
    result: Option<&'static str>,
    body: String,
}

/// The header, for the committed PTX.
pub fn generate() -> Result<String> {
    let module = Module::parse(&read(build_ptx::committed().join(BODIES).with_extension("ptx"))?)?;
    let (mut internal, mut public, mut tables) = (String::new(), String::new(), BTreeSet::new());
    for function in internal_functions(&module)? {
        internal += &function.define(&module, &mut tables)?;
    }
    for row in rows(&read(root().join("kernels-crate/src/kernels/table.rs"))?) {
        for function in overloads(row.signature, &module)? {
            write!(public, "/// {}\n{}", row.description, function.define(&module, &mut tables)?)?;
        }
    }
    let tables = module.items.iter().filter(|item| tables.contains(&item.name));
    let tables = tables.map(|table| define_table(&table.name, &table.text));
    let internal = tables.collect::<Result<String>>()? + &internal;
    let template = read(root().join("c-crate/include/selp.cuh.in"))?;
    Ok(template.replace("@INTERNAL@\n", &internal).replace("@OPERATIONS@\n", &public))
}

struct Row<'a> {
    description: String,
    /// `name<T: CLASS>(operands) -> result`
    signature: &'a str,
}

/// The rows of the table of operations that the header has. `xor` is a word of C++.
fn rows(table: &str) -> Vec<Row<'_>> {
    let (mut rows, mut description) = (Vec::new(), Vec::new());
    for line in table.lines().map(str::trim) {
        if let Some(words) = line.strip_prefix("/// ") {
            description.push(words);
            continue;
        }
        if let Some((role, rest)) = line.split_once(' ')
            && let Some((signature, _)) = rest.split_once(" = ")
            && let Some((name, _)) = signature.split_once('<')
            && (role == "function" && name != "xor"
                || role == "operator" && OPERATORS.contains(&name))
        {
            rows.push(Row { description: description.join(" "), signature });
        }
        description.clear();
    }
    rows
}

/// A function for each type that the operation has a body for.
fn overloads(signature: &str, module: &Module) -> Result<Vec<Function>> {
    let parts = || {
        let (name, rest) = signature.split_once('<')?;
        let (operands, result) = rest.split_once('(')?.1.split_once(") -> ")?;
        let operands = operands.split(", ").map(|operand| operand.split_once(": "));
        Some((name, operands.collect::<Option<Vec<_>>>()?, result))
    };
    let (name, operands, result) = parts().with_context(|| format!("cannot read `{signature}`"))?;
    let mut functions = Vec::new();
    for (rust, spellings) in TYPES {
        let body = format!("{BODY_PREFIX}{name}_{rust}");
        for &own in spellings.iter().filter(|_| module.items.iter().any(|item| item.name == body)) {
            let spell = |generic: &str| match generic {
                "T" => Ok(own),
                "Part<T>" => spelling(rust.trim_start_matches('c')),
                "Complex<T>" => spelling(&format!("c{rust}")),
                concrete => spelling(concrete),
            };
            let operands =
                operands.iter().map(|&(name, generic)| Ok((spell(generic)?, name.into())));
            let (operands, result) = (operands.collect::<Result<_>>()?, Some(spell(result)?));
            functions.push(Function { name: name.into(), operands, result, body: body.clone() });
        }
    }
    ensure!(!functions.is_empty(), "`{name}` has no body: run `cargo xtask build-ptx`");
    Ok(functions)
}

fn spelling(rust: &str) -> Result<&'static str> {
    let known = TYPES.iter().find(|(name, _)| *name == rust);
    Ok(known.with_context(|| format!("selp.cuh has no type for {rust}"))?.1[0])
}

/// What the template's `to_chars` and `even_bins` call.
fn internal_functions(module: &Module) -> Result<Vec<Function>> {
    let mut functions = Vec::new();
    for mut decimal in overloads("text_decimal<T>(x: T) -> T", module)? {
        decimal.result = None;
        functions.push(decimal);
    }
    for (sample, limit) in [("i64", "i64"), ("u64", "u64"), ("f32", "f64"), ("f64", "f64")] {
        let bins = format!("bins: u32, lo: {limit}, hi: {limit}");
        let slot = format!("(x: {sample}, {bins}, closed: bool, scale: f64) -> u32");
        let steps = [("scale", &format!("({bins}) -> f64")), ("slot", &slot), ("estimate", &slot)];
        for (step, rest) in &steps[..if limit == "f64" { 3 } else { 2 }] {
            let name = format!("even_bins_{step}_{sample}");
            let all = overloads(&format!("even_bins_{step}<T>{rest}"), module)?;
            let own = all.into_iter().find(|function| function.body.ends_with(&name));
            functions.push(Function {
                name: name.clone(),
                ..own.with_context(|| format!("no {name}"))?
            });
        }
    }
    Ok(functions)
}

/// How a value crosses: its registers' constraint and type, and the member that each holds.
fn registers(spelling: &str) -> (char, &'static str, &'static [&'static str]) {
    match spelling {
        "float" => ('f', "float", &[""]),
        "double" => ('d', "double", &[""]),
        "float2" => ('f', "float", &[".x", ".y"]),
        "double2" => ('d', "double", &[".x", ".y"]),
        _ if spelling.ends_with("long") => ('l', "unsigned long long", &[""]),
        _ => ('r', "unsigned", &[""]),
    }
}

impl Function {
    /// Its definition. This adds the tables that it reads to `tables`.
    fn define(&self, module: &Module, tables: &mut BTreeSet<String>) -> Result<String> {
        let Self { name, operands, result, body } = self;
        let body = module.items.iter().find(|item| item.name == *body).context("no body")?;
        let mut inputs = Vec::new();
        for (spelling, operand) in operands {
            let (constraint, word, members) = registers(spelling);
            inputs.extend(
                members.iter().map(|member| format!("\"{constraint}\"(({word}){operand}{member})")),
            );
        }
        let count = body.text.matches("// selp.give").count();
        let (takes, (constraint, word, members)) =
            (body.text.matches("// selp.take").count(), registers(result.unwrap_or("")));
        ensure!(
            takes == inputs.len() && result.is_none_or(|_| count == members.len()),
            "{} does not fit `{name}`",
            body.name
        );

        let read = ptx::words(&body.text).filter(|word| word.starts_with("table_"));
        let read = Vec::from_iter(read.collect::<BTreeSet<_>>());
        inputs.extend(read.iter().map(|table| format!("\"l\"(detail::{table}())")));
        tables.extend(read.iter().map(|&table| table.to_owned()));

        let code = inline_ptx(&body.text, count, |table| {
            read.iter().position(|&it| it == table).map(|nth| count + takes + nth)
        })?;
        let words = Vec::from_iter((0..count).map(|nth| format!("out[{nth}]")));
        let outputs = Vec::from_iter(words.iter().map(|word| format!("\"={constraint}\"({word})")));
        let (result, value) = match result {
            Some(result) if count == 1 => (result.to_string(), format!("({result})out[0]")),
            Some(result) => (result.to_string(), format!("{{{}}}", words.join(", "))),
            None => (format!("words<{count}>"), format!("{{{{{}}}}}", words.join(", "))),
        };
        let operands =
            Vec::from_iter(operands.iter().map(|(spelling, name)| format!("{spelling} {name}")));
        let [operands, outputs, inputs] = [operands, outputs, inputs].map(|list| list.join(", "));
        Ok(format!(
            "SELP_DEVICE {result} {name}({operands}) {{\n    {word} out[{count}];\n    asm(\n{code}        \
             : {outputs}\n        : {inputs});\n    return {value};\n}}\n"
        ))
    }
}

/// A body's scope as string literals, in which `%0` and on are its results, and then its operands.
fn inline_ptx(
    body: &str,
    results: usize,
    table_operand: impl Fn(&str) -> Option<usize>,
) -> Result<String> {
    let scope = &body[body.find('{').context("a body has no code")?..];
    // The compiler names the operands' registers as the body names its own, which would hide them.
    let scope = scope.replace('%', "selp_");
    let scope = ptx::map_words(&scope, |word| table_operand(word).map(|nth| format!("%{nth}")));
    let (mut given, mut taken, mut code) = (0..results, results.., String::new());
    for line in scope.lines().filter(|&line| line != "ret;") {
        let marker = line.strip_prefix("// selp.").map(|marker| marker.split(['.', ' ']));
        let line = match marker.map(Vec::from_iter).as_deref() {
            None => line.to_owned(),
            Some(["take", width, register]) => {
                format!("mov.{width} {register}, %{};", taken.next().unwrap_or(0))
            }
            Some(["give", width, register]) => {
                format!("mov.{width} %{}, {register};", given.next().unwrap_or(0))
            }
            Some(_) => bail!("a body has the marker `{line}`"),
        };
        writeln!(code, "        \"{line}\\n\"")?;
    }
    Ok(code)
}

/// A function that gives the table's address. A kernel that does not call it does not hold it.
fn define_table(name: &str, definition: &str) -> Result<String> {
    let bytes = definition.split_once('=').context("a table has no contents")?.1.trim();
    let len = definition.split(['[', ']']).nth(1).context("a table has no length")?;
    Ok(format!(
        "SELP_DEVICE unsigned long long {name}() {{\n    \
         alignas(16) static const unsigned char bytes[{len}] = {bytes}\n    \
         return __cvta_generic_to_global(bytes);\n}}\n"
    ))
}
