//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The cargo that started us, in the workspace's folder.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(crate::root());
    command
}

/// Runs a command to success, showing its output.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "{} failed ({status})", describe(command));
    Ok(())
}

/// Runs a command to success, showing its stderr and giving its stdout.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| cannot_start(command))?;
    ensure!(output.status.success(), "{} failed ({})", describe(command), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs cargo to success, and gives what it says of each thing that it has built.
pub fn cargo_messages(cargo: &mut Command) -> Result<Vec<Value>> {
    let lines = stdout(cargo.arg("--message-format=json-render-diagnostics"))?;
    Ok(lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// The program or the shared library that cargo has built for a target.
pub fn built_file(messages: &[Value], target: &str) -> Result<PathBuf> {
    let mut own = messages.iter().filter(|message| message["target"]["name"] == target);
    let file = own.find_map(|message| {
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".so")).or(message["executable"].as_str())
    });
    Ok(file.with_context(|| format!("cargo has built no {target}"))?.into())
}

/// The first file of this name in `folders`, or else on the search path.
pub fn find_program(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = folders.into_iter().chain(std::env::split_paths(&search_path));
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// Puts `folder` first in one of the command's lists of folders, such as `PATH`.
pub fn prepend_folder(command: &mut Command, variable: &str, folder: &Path) -> Result<()> {
    let rest = std::env::var_os(variable);
    let rest = rest.iter().flat_map(std::env::split_paths);
    command.env(variable, std::env::join_paths([folder.to_owned()].into_iter().chain(rest))?);
    Ok(())
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}
