//! Tests that need a process of their own.

use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// Runs the calling test again in a process of its own, with these environment variables, and says
/// whether this is that process. Such processes take turns, as some measure the whole GPU.
pub fn is_alone(variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("SELP_TEST_ALONE").is_some() {
        return true;
    }
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let name = std::thread::current().name().expect("the harness names its threads").to_owned();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &name, "--include-ignored", "--nocapture"])
        .env("SELP_TEST_ALONE", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    print!("{stdout}{stderr}");
    assert!(output.status.success() && stdout.contains("ok. 1 passed"), "{}", output.status);
    false
}
