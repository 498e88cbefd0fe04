//! Cutting a compiler's one PTX module into a module for each kernel, and one for the bodies.
//!
//! The text that comes out holds nothing that depends on the folder or on other kernels.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result, ensure};

/// The module that holds the operation bodies, and how their names start.
pub const BODIES: &str = "bodies";
pub const BODY_PREFIX: &str = "body_";

/// A module's first lines, and the things that it defines.
pub struct Module {
    pub header: String,
    pub items: Vec<Item>,
}

/// A kernel, a function or a variable.
pub struct Item {
    pub name: String,
    pub text: String,
    pub is_kernel: bool,
}

/// The identifiers, directives and numbers of some PTX.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$.%".contains(c)
}

impl Module {
    pub fn parse(text: &str) -> Result<Self> {
        let mut module = Self { header: String::new(), items: Vec::new() };
        let (mut pending, mut depth) = (String::new(), 0);
        for line in text.lines().filter_map(tidy) {
            if [".version", ".target", ".address_size"].iter().any(|word| line.starts_with(word)) {
                writeln!(module.header, "{line}")?;
                continue;
            }
            writeln!(pending, "{line}")?;
            depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
            if depth == 0 && line.ends_with([';', '}']) {
                module.items.push(Item::new(std::mem::take(&mut pending))?);
            }
        }
        ensure!(pending.is_empty(), "the PTX ends inside an item");
        Ok(module)
    }

    /// A module of `kernels` and all that they refer to.
    pub fn extract(&self, kernels: &[&Item]) -> String {
        let mut needed: Vec<&Item> = kernels.to_vec();
        let mut unused: Vec<&Item> = self.items.iter().filter(|item| !item.is_kernel).collect();
        let mut next = 0;
        while let Some(&user) = needed.get(next) {
            needed.extend(unused.extract_if(.., |item| words(&user.text).any(|w| w == item.name)));
            next += 1;
        }
        let (kernels, used) = needed.split_at_mut(kernels.len());
        // Variables and prototypes come before the functions that name them.
        used.sort_by_key(|item| (item.text.ends_with("}\n"), &item.text));
        let texts = used.iter().chain(&*kernels).map(|item| &item.text);
        texts.fold(self.header.clone(), |module, text| module + "\n" + text)
    }

    /// Names each constant table after its contents: the compiler's names hold a build's hash.
    fn rename_tables(&mut self) {
        let tables = self.items.iter().filter(|item| item.text.ends_with("};\n"));
        let names: BTreeMap<String, String> = tables
            .map(|table| {
                let contents = table.text.split_once('=').map_or("", |(_, contents)| contents);
                (table.name.clone(), format!("table_{:016x}", fnv1a(contents)))
            })
            .collect();
        for item in &mut self.items {
            item.text = map_words(&item.text, |word| names.get(word).cloned());
            if let Some(name) = names.get(&item.name) {
                item.name.clone_from(name);
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        self.items
            .retain(|item| !item.name.starts_with("table_") || seen.insert(item.name.clone()));
    }
}

impl Item {
    fn new(text: String) -> Result<Self> {
        let is_kernel = words(&text).any(|word| word == ".entry");
        let is_name = |word: &&str| {
            !word.starts_with(|c: char| c == '.' || c.is_ascii_digit()) && !word.contains("retval")
        };
        let name = words(&text).find(is_name).with_context(|| format!("no name in {text}"))?;
        Ok(Self { name: name.to_owned(), text: apply_bounds(&number_locally(&text)), is_kernel })
    }
}

/// A line with single spaces and no comment but a marker, if anything is left.
fn tidy(line: &str) -> Option<String> {
    let line = line.trim();
    let code = if line.starts_with("// selp.") { line } else { line.split("//").next()? };
    let is_debug = [".file", ".loc\t", ".loc "].iter().any(|word| code.starts_with(word));
    let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
    (!code.is_empty() && !is_debug).then_some(code)
}

pub fn map_words(text: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let mut mapped = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_word_character(c)) {
        let word = piece.trim_end_matches(|c| !is_word_character(c));
        mapped += replace(word).as_deref().unwrap_or(word);
        mapped += &piece[word.len()..];
    }
    mapped
}

/// Drops the function's own number from its labels.
fn number_locally(text: &str) -> String {
    map_words(text, |word| Some(format!("$L{}", word.strip_prefix("$L__BB")?.split_once('_')?.1)))
}

/// Turns the marker of a kernel's launch bounds into directives.
fn apply_bounds(text: &str) -> String {
    let bounds =
        text.lines().find_map(|line| line.strip_prefix("// selp.bounds ")?.split_once(' '));
    let Some((threads, blocks)) = bounds else { return text.to_owned() };
    let mut directives = format!("\n.maxntid {threads}, 1, 1\n");
    if blocks != "0" {
        directives += &format!(".minnctapersm {blocks}\n");
    }
    let marker = format!("// selp.bounds {threads} {blocks}\n");
    text.replace(&marker, "").replacen("\n{\n", &(directives + "{\n"), 1)
}

/// A hash that no Rust release can change.
fn fnv1a(text: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

/// The modules to ship, by name.
pub fn split(text: &str) -> Result<BTreeMap<String, String>> {
    let mut module = Module::parse(text)?;
    module.rename_tables();
    let mut kernels: Vec<&Item> = module.items.iter().filter(|item| item.is_kernel).collect();
    kernels.sort_by_key(|kernel| &kernel.name);
    let (bodies, kernels): (Vec<_>, Vec<_>) =
        kernels.into_iter().partition(|kernel| kernel.name.starts_with(BODY_PREFIX));
    let modules = kernels.iter().map(|&kernel| (kernel.name.clone(), module.extract(&[kernel])));
    Ok(modules.chain([(BODIES.to_owned(), module.extract(&bodies))]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled(table: &str, function_number: u32) -> String {
        format!(
            ".version 7.8\n.target sm_75\n.address_size 64\n\
             .global .align 4 .b8 {table}[2] = {{1, 2}};\n\
             .visible .entry user()\n{{\n\t// selp.bounds 64 2\n\tmov.b64 \t%rd1, {table}; // why\n\
             $L__BB{function_number}_1:\n\tret;\n}}\n\
             .visible .entry body_none()\n{{\n\t// selp.take.b32 %r1\n\tret;\n}}\n"
        )
    }

    #[test]
    fn a_module_has_its_kernel_and_only_the_tables_that_it_uses() {
        let modules = split(&compiled("anon_1", 0)).unwrap();
        assert_eq!(modules.keys().collect::<Vec<_>>(), ["bodies", "user"]);
        assert!(modules["user"].contains("{1, 2}") && !modules["bodies"].contains("{1, 2}"));
        assert!(modules["user"].contains("user()\n.maxntid 64, 1, 1\n.minnctapersm 2\n{\nmov.b64"));
        assert!(modules["bodies"].contains("// selp.take.b32 %r1\n"));
    }

    #[test]
    fn the_text_does_not_depend_on_hashes_or_on_other_kernels() {
        assert_eq!(split(&compiled("anon_1", 0)).unwrap(), split(&compiled("anon_2", 7)).unwrap());
    }
}
