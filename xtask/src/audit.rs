//! `audit`: the proof that operations do not branch, and that kernels stay in registers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::ptx::{self, BODIES, Item, Module};
use crate::{build_ptx, process, toolchain};

/// PTX instructions that leave straight-line code.
const JUMPS: &[&str] = &["bra", "brx", "call", "trap", "exit"];
/// The PTX instructions that `ptxas` gives a slow path of its own.
const EXPANDED: &[&str] = &["div.rn.", "rcp.rn.", "sqrt.rn."];
/// What the names of short bodies and their conditions hold. They exist to avoid that slow path.
const NEVER_BRANCHING: &[&str] = &["_short_", "_is_ordinary_"];

/// How the names of the bodies start that a whole warp runs together. They are no operation's, and
/// may branch where the warp agrees.
const OF_WARPS: &str = "body_warp_";

#[derive(clap::Args)]
pub struct Options {
    /// The folder of PTX to audit, in place of the committed one.
    #[arg(long, value_name = "FOLDER", env = "SELP_PTX_DIR")]
    ptx: Option<PathBuf>,
    /// The GPU architectures to assemble for.
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "sm_75,sm_80,sm_86,sm_89,sm_90,sm_100,sm_120"
    )]
    arch: Vec<String>,
    /// Audit only the modules whose names hold this.
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = match &options.ptx {
        Some(folder) => build_ptx::given_folder(folder)?,
        None => build_ptx::committed(),
    };
    let mut modules = build_ptx::read_folder(&folder)?;
    modules.extend(fused_samples(&folder)?);
    modules.retain(|name, _| name.contains(&options.only));
    ensure!(!modules.is_empty(), "no module's name holds `{}`", options.only);

    let faults = options.arch.par_iter().map(|arch| faults_for(arch, &modules));
    let faults = faults.collect::<Result<Vec<_>>>()?.concat();
    ensure!(faults.is_empty(), "the audit failed:\n  {}", faults.join("\n  "));
    println!("the audit passed: {} modules, for {}", modules.len(), options.arch.join(", "));
    Ok(())
}

fn faults_for(arch: &str, modules: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let (assembler, mut faults) = (Assembler::new(arch)?, Vec::new());
    for (name, text) in modules {
        let found = match name.as_str() {
            BODIES => audit_bodies(&assembler, text),
            _ => assembler.assemble(text).map(|report| memory_faults(&report)),
        };
        let found = found.with_context(|| format!("{name} does not assemble for {arch}"))?;
        faults.extend(found.into_iter().map(|fault| format!("{name}, {arch}: {fault}")));
    }
    Ok(faults)
}

/// Kernels as the library fuses them, written by its `fused_sample` tests.
fn fused_samples(ptx_folder: &Path) -> Result<BTreeMap<String, String>> {
    let folder = crate::root().join("target/fused-samples");
    build_ptx::write_folder(&folder, &BTreeMap::new())?;
    let mut tests = process::cargo();
    tests.args(["test", "--quiet", "--package=selp", "--features=cuda", "--lib", "fused_sample"]);
    if ptx_folder != build_ptx::committed() {
        tests.env("SELP_PTX_DIR", ptx_folder);
    }
    process::run(tests.env("SELP_SAMPLES_DIR", &folder))?;
    let samples = build_ptx::read_folder(&folder)?;
    ensure!(!samples.is_empty(), "the library wrote no fused samples");
    Ok(samples)
}

fn audit_bodies(assembler: &Assembler, text: &str) -> Result<Vec<String>> {
    let mut module = Module::parse(text)?;
    let bodies = || module.items.iter().filter(|item| item.is_kernel);
    let is_of_warp = |name: &str| name.starts_with(OF_WARPS);
    let mut faults: Vec<String> =
        bodies().filter(|body| !is_of_warp(&body.name)).filter_map(jump_in_ptx).collect();
    let may_branch: Vec<String> = bodies()
        .filter(|body| EXPANDED.iter().any(|instruction| body.text.contains(instruction)))
        .filter(|body| !NEVER_BRANCHING.iter().any(|part| body.name.contains(part)))
        .map(|body| body.name.clone())
        .collect();

    for item in module.items.iter_mut().filter(|item| item.is_kernel) {
        item.text = with_operands_in_memory(&item.text);
    }
    let bodies: Vec<&Item> = module.items.iter().filter(|item| item.is_kernel).collect();
    faults.extend(memory_faults(&assembler.assemble(&module.extract(&bodies))?));
    let branching = branching_functions(&assembler.disassemble()?);
    let unexplained =
        branching.into_iter().filter(|name| !may_branch.contains(name) && !is_of_warp(name));
    faults.extend(unexplained.map(|name| format!("{name} branches once assembled")));
    Ok(faults)
}

fn jump_in_ptx(body: &Item) -> Option<String> {
    let mut mnemonics = ptx::words(&body.text).filter_map(|word| word.split('.').next());
    let returns = ptx::words(&body.text).filter(|&word| word == "ret").count();
    let jump = mnemonics.find(|word| JUMPS.contains(word)).or((returns != 1).then_some("ret"))?;
    Some(format!("{} is not straight-line code: it has `{jump}`", body.name))
}

/// A body whose markers are loads and stores, so that the assembler keeps its arithmetic.
fn with_operands_in_memory(body: &str) -> String {
    let line = |(number, line): (usize, &str)| {
        let slot = format!("[%operands+{}]", 8 * number);
        match line.strip_prefix("// selp.").and_then(|marker| marker.split_once(' ')) {
            Some((marker, register)) => match marker.split_once('.') {
                Some(("take", width)) => format!("ld.global.{width} {register}, {slot};\n"),
                Some(("give", width)) => format!("st.global.{width} {slot}, {register};\n"),
                _ => String::new(),
            },
            None => format!("{line}\n"),
        }
    };
    // A thread's own address keeps the operands out of the uniform registers.
    let prologue = "(.param .b64 operands)\n{\n.reg .b64 %operands;\n.reg .b32 %thread;\n\
        ld.param.b64 %operands, [operands];\nmov.u32 %thread, %tid.x;\n\
        mad.wide.u32 %operands, %thread, 8, %operands;\n";
    let text: String = body.lines().enumerate().map(line).collect();
    let (head, rest) = text.split_once('(').unwrap_or_default();
    [head, prologue, rest.split_once('{').unwrap_or_default().1].concat()
}

/// The functions in `ptxas -v`'s report that have a stack frame or spill.
fn memory_faults(report: &str) -> Vec<String> {
    let properties = report.split("Function properties for ").skip(1);
    let fault = |text: &str| {
        let mut lines = text.lines();
        let (name, usage) = (lines.next()?, lines.next()?.trim());
        let clean = usage.split(", ").all(|part| part.starts_with("0 bytes"));
        (!clean).then(|| format!("{name} uses local memory: {usage}"))
    };
    properties.filter_map(fault).collect()
}

/// The functions in a disassembly that jump. Each ends in one jump to itself, as padding.
fn branching_functions(sass: &str) -> Vec<String> {
    let branching = |function: &str| {
        let (name, code) = function.split_once(':')?;
        let mnemonics = ptx::words(code).filter_map(|word| word.split('.').next());
        let jumps = mnemonics.filter(|word| ["BRA", "BRX", "CALL"].contains(word)).count();
        (jumps > 1).then(|| name.to_owned())
    };
    sass.split("\n.text.").skip(1).filter_map(branching).collect()
}

pub struct Assembler {
    arch: String,
    folder: tempfile::TempDir,
}

impl Assembler {
    pub fn new(arch: &str) -> Result<Self> {
        Ok(Self { arch: arch.to_owned(), folder: tempfile::tempdir()? })
    }

    /// Gives the report of the resources used.
    pub fn assemble(&self, text: &str) -> Result<String> {
        fs::write(self.folder.path().join("module.ptx"), text)?;
        let output = Command::new(toolchain::cuda_program("ptxas")?)
            .current_dir(&self.folder)
            .args(["--verbose", "--gpu-name", &self.arch, "module.ptx", "-o", "module.cubin"])
            .output()?;
        let report = String::from_utf8_lossy(&output.stderr).into_owned();
        if !output.status.success() {
            bail!("{report}");
        }
        Ok(report)
    }

    /// The machine code of the last module assembled.
    fn disassemble(&self) -> Result<String> {
        let mut nvdisasm = Command::new(toolchain::cuda_program("nvdisasm")?);
        process::stdout(nvdisasm.current_dir(&self.folder).args(["--print-code", "module.cubin"]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(code: &str) -> String {
        format!(
            ".version 7.8\n.target sm_75\n.address_size 64\n.visible .entry body_test()\n{{\n\
             .reg .pred %p;\n.reg .b32 %r<4>;\n.reg .b64 %rd<4>;\n\
             // selp.take.b32 %r1\n// selp.take.b64 %rd1\n// selp.take.b64 %rd2\n{code}\n\
             // selp.give.b32 %r1\n// selp.give.b64 %rd1\nret;\n}}\n"
        )
    }

    const STRAIGHT: &str = "setp.eq.u32 %p, %r1, 0;\nselp.b32 %r1, 7, %r1, %p;";
    const BRANCHY: &str = "setp.eq.u32 %p, %r1, 0;\n@%p bra $L1;\nadd.u32 %r1, %r1, 1;\n$L1:";

    #[test]
    fn a_branch_a_call_or_an_early_return_in_ptx_is_found() {
        let fault = |code| jump_in_ptx(&Module::parse(&module(code)).unwrap().items[0]);
        assert_eq!(fault(STRAIGHT), None);
        assert!(fault(BRANCHY).unwrap().contains("`bra`"));
        assert!(fault("call.uni helper, ();").unwrap().contains("`call`"));
        assert!(fault("@%p ret;").unwrap().contains("`ret`"));
    }

    #[test]
    fn the_whole_audit_fails_on_branchy_bodies_and_on_local_memory() {
        if let Err(error) =
            toolchain::cuda_program("ptxas").and(toolchain::cuda_program("nvdisasm"))
        {
            return eprintln!("skipped: {error}");
        }
        let assembler = Assembler::new("sm_90").unwrap();
        let faults = |code| audit_bodies(&assembler, &module(code)).unwrap().join("; ");
        assert_eq!(faults(STRAIGHT), "");
        assert!(faults(BRANCHY).contains("not straight-line code"));
        assert!(faults("div.u64 %rd1, %rd1, %rd2;").contains("branches once assembled"));
        let division = module("div.rn.f32 %r1, %r1, 0f40400000;\nsqrt.rn.f32 %r1, %r1;");
        let faults_as = |name| audit_bodies(&assembler, &division.replace("body_test", name));
        assert_eq!(faults_as("body_div_f32").unwrap(), [""; 0]);
        for name in ["body_div_short_f32", "body_div_is_ordinary_f32"] {
            assert_eq!(faults_as(name).unwrap(), [format!("{name} branches once assembled")]);
        }
        let indexed_array = ".local .align 4 .b8 array[64];\nmov.u64 %rd3, array;\n\
            add.u64 %rd1, %rd3, %rd1;\nst.local.b32 [%rd1], %r1;\n\
            add.u64 %rd2, %rd3, %rd2;\nld.local.b32 %r1, [%rd2];";
        assert!(faults(indexed_array).contains("uses local memory"));
    }
}
