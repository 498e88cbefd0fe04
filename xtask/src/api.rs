//! `api`: the listings of the public API, in which a break shows as a line that is gone.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};

use crate::{c_listing, files, process, root};

const PACKAGES: [&str; 2] = ["selp-kernels", "selp"];
/// Automatic traits that the listings leave out.
const UNPROMISED: [&str; 3] = ["marker::Freeze", "marker::UnsafeUnpin", "panic::unwind_safe"];

#[derive(clap::Args)]
pub struct Options {
    /// Write nothing, and fail if a committed listing differs.
    #[arg(long)]
    check: bool,
}

pub fn run(options: &Options) -> Result<()> {
    document()?;
    let mut changes = Vec::new();
    let header = c_listing::c_header()?;
    let mut texts = vec![("api/selp-c.txt".to_owned(), c_listing::list(&header)?)];
    texts.push(("c-crate/include/selp.h".into(), header));
    for package in PACKAGES {
        texts.push((format!("api/{package}.txt"), list(package)?));
    }
    for (path, text) in texts {
        if options.check {
            changes.extend(differences(&files::read(root().join(path))?, &text));
        } else {
            files::write(root().join(path), text)?;
        }
    }
    ensure!(
        changes.is_empty(),
        "the public API has changed. If no program can break by it, run `cargo xtask api`:\n{}",
        changes.join("\n")
    );
    println!("the listings of the API are current");
    Ok(())
}

/// Has rustdoc describe the packages in JSON, with every feature that a user of a CPU target has.
fn document() -> Result<()> {
    let mut cargo = process::cargo();
    cargo.args(["doc", "--quiet", "--no-deps", "--workspace", "--lib"]);
    cargo.args(["--features=cuda,selp-tests/arrow", "--target-dir=target"]);
    cargo.env("RUSTDOC", root().join("xtask/src/unstable-rustdoc.sh"));
    process::run(cargo.env("RUSTDOCFLAGS", "-Zunstable-options --output-format=json"))
}

fn list(package: &str) -> Result<String> {
    let json = root().join(format!("target/doc/{}.json", package.replace('-', "_")));
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build();
    let api = api.context("cannot read rustdoc's JSON, whose format must be that of Rust 1.95")?;
    let (mut trait_impls, mut seen, mut listing) = (HashSet::new(), HashSet::new(), String::new());
    for item in api.items() {
        let line = format!("{item}\n");
        if line.starts_with("impl") && line.contains(" for ") {
            trait_impls.insert(item.id());
        }
        // A trait's methods are listed once, with the trait.
        let is_implied =
            line.contains("fn ") && item.parent_id().is_some_and(|id| trait_impls.contains(&id));
        let is_unpromised = UNPROMISED.iter().any(|name| line.contains(name));
        if !is_implied && !is_unpromised && seen.insert(line.clone()) {
            listing += &line;
        }
    }
    Ok(listing)
}

fn differences(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<BTreeSet<_>>());
    let removed = old.difference(&new).map(|line| format!("- {line}"));
    removed.chain(new.difference(&old).map(|line| format!("+ {line}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_signature_is_one_line_gone_and_one_new() {
        let found = differences("fn a()\nfn b(u8)\n", "fn a()\nfn b(u16)\n");
        assert_eq!(found, ["- fn b(u8)", "+ fn b(u16)"]);
    }
}
