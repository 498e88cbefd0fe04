//! `selp.h`, and the listing of what the three C and C++ headers declare.

use anyhow::{Result, anyhow};

use crate::{cuda_header, files, root};

pub fn c_header() -> Result<String> {
    let folder = root().join("c-crate");
    let config =
        cbindgen::Config::from_file(folder.join("cbindgen.toml")).map_err(|why| anyhow!(why))?;
    let mut text = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs"));
    builder.generate()?.write(&mut text);
    Ok(String::from_utf8(text)?)
}

pub fn list(c_header: &str) -> Result<String> {
    let cpp_header = files::read(root().join("c-crate/include/selp.hpp"))?;
    let headers = [
        ("selp.h", c_declarations(c_header)),
        ("selp.hpp", documented(&cpp_header)),
        ("selp.cuh", documented(&cuda_header::generate()?)),
    ];
    let lines =
        headers.iter().flat_map(|(name, all)| all.iter().map(move |it| format!("{name}: {it}\n")));
    Ok(lines.collect())
}

fn single_spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// Each constant, function, and member of a type. A field's place is a part of the interface.
fn c_declarations(header: &str) -> Vec<String> {
    let (mut declarations, mut pending) = (Vec::new(), String::new());
    let mut owner: Option<(&str, usize)> = None;
    for line in header.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        if line.starts_with("#define SELP_") && line != "#define SELP_H" {
            declarations.push(line.to_owned());
        } else if let Some(name) =
            line.strip_prefix("typedef ").and_then(|it| it.strip_suffix(" {"))
        {
            owner = name.contains("selp_").then_some((name, 0));
        } else if line.starts_with('}') {
            owner = None;
        } else if let Some((name, nth)) = &mut owner {
            declarations.push(format!("{name}, member {nth}: {line}"));
            *nth += 1;
        } else if line.contains("selp_") || !pending.is_empty() {
            pending = format!("{pending} {line}");
            if line.ends_with(';') {
                declarations.push(single_spaced(&std::mem::take(&mut pending)));
            }
        }
    }
    declarations
}

/// In the C++ headers, what is public has a `///` comment. A member comes after its class's name.
fn documented(header: &str) -> Vec<String> {
    let (mut declarations, mut class) = (Vec::new(), String::new());
    for (before, after) in header.match_indices("/// ").map(|(at, _)| header.split_at(at)) {
        let code = after.split_once('\n').unwrap_or_default().1;
        if code.trim_start().starts_with("///") {
            continue;
        }
        let ends = [" {", ";", " : "].into_iter().filter_map(|end| code.find(end));
        let declaration =
            single_spaced(&code[..ends.min().unwrap_or(0)]).replace("SELP_DEVICE ", "");
        if before.ends_with('\n') {
            class = declaration.rsplit(' ').next().unwrap_or_default().to_owned();
            declarations.push(declaration);
        } else {
            declarations.push(format!("{class}: {declaration}"));
        }
    }
    declarations
}
