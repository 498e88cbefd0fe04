//! Running the programs in `peers/`, each of which prints lines of a name, a tab and milliseconds.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

pub struct Peers {
    sources: PathBuf,
    /// Where the CUDA C++ programs are compiled to.
    programs: PathBuf,
    left_out: Vec<String>,
}

/// What a peer program measured. It is empty if the program could not run.
#[derive(Default)]
pub struct Timings(HashMap<String, f64>);

impl Timings {
    pub fn ms(&self, name: &str) -> Option<f64> {
        self.0.get(name).copied()
    }

    /// The peer with the least time among the lines named `WORK: PEER`, and that time.
    pub fn fastest(&self, work: &str) -> Option<(&str, f64)> {
        let own = self
            .0
            .iter()
            .filter_map(|(name, &ms)| Some((name.strip_prefix(work)?.strip_prefix(": ")?, ms)));
        own.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Peers {
    /// `left_out` holds `cuda`, `python`, both or neither.
    pub fn new(left_out: &[String]) -> Self {
        let in_checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");
        Self {
            sources: std::env::var_os("SELP_PEERS").unwrap_or_else(|| in_checkout.into()).into(),
            programs: std::env::current_exe().unwrap_or_default().with_file_name("compiled-peers"),
            left_out: left_out.to_vec(),
        }
    }

    fn leaves_out(&self, language: &str) -> bool {
        self.left_out.iter().any(|left_out| left_out == language)
    }

    /// Compiles these suites' CUDA C++ side by side, before anything is timed.
    pub fn compile<'a>(&self, suites: impl Iterator<Item = &'a str>) {
        if !self.leaves_out("cuda") {
            // A failure shows when the suite asks for its peers.
            suites.collect::<Vec<_>>().par_iter().for_each(|suite| _ = self.compiled(suite));
        }
    }

    fn compiled(&self, suite: &str) -> Result<PathBuf> {
        let (source, program) =
            (self.sources.join(format!("{suite}.cu")), self.programs.join(suite));
        let changed = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified());
        let newest = changed(&source)?.max(changed(&self.sources.join("harness.cuh"))?);
        if changed(&program).is_ok_and(|compiled| compiled >= newest) {
            return Ok(program);
        }
        std::fs::create_dir_all(&self.programs)?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-std=c++17", "--extended-lambda", "-arch=native", "-o"])
            .arg(&program)
            .arg(source);
        output(&mut nvcc).map(|_| program)
    }

    /// Runs `peers/SUITE.cu`.
    pub fn cuda(&self, suite: &str) -> Timings {
        self.cuda_with(suite, &[])
    }

    /// Runs `peers/SUITE.cu` with these arguments.
    pub fn cuda_with(&self, suite: &str, arguments: &[&std::ffi::OsStr]) -> Timings {
        self.timings("cuda", suite, || {
            let mut peer = Command::new(self.compiled(suite)?);
            peer.args(arguments);
            Ok(peer)
        })
    }

    /// Runs `peers/SCRIPT.py` with these arguments.
    pub fn python(&self, script: &str, arguments: &[&str]) -> Timings {
        self.timings("python", script, || {
            let mut python = Command::new("python3");
            python.arg(self.sources.join(format!("{script}.py"))).args(arguments);
            Ok(python)
        })
    }

    fn timings(
        &self,
        language: &str,
        name: &str,
        command: impl FnOnce() -> Result<Command>,
    ) -> Timings {
        if self.leaves_out(language) {
            return Timings::default();
        }
        let timing = |line: &str| {
            let (name, ms) = line.split_once('\t')?;
            Some((name.to_owned(), ms.trim().parse().ok()?))
        };
        match command().and_then(|mut command| output(command.env_remove("CUDA_CACHE_DISABLE"))) {
            Ok(text) => Timings(text.lines().filter_map(timing).collect()),
            Err(error) => {
                eprintln!("the {language} peers of `{name}` did not run: {error:#}");
                Timings::default()
            }
        }
    }
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(output.status.success(), "{program} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
