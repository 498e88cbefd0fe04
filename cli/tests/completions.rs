//! `selp completions`.

mod common;

use common::Folder;

#[test]
fn every_shell_gets_the_commands_and_their_flags() {
    let folder = Folder::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = folder.run(&format!("completions {shell}")).stdout;
        assert!(script.contains("nbody") && script.contains("quantile-method"), "{shell}");
    }
    folder.fails("completions csh", &["csh", "bash"]);
}

#[test]
fn zsh_gets_no_colon_in_a_values_name() {
    let script = Folder::new().run("completions zsh").stdout;
    assert!(script.contains(":VALUE:(auto cpu gpu)") && !script.contains("[:"));
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let folder = Folder::new();
    folder.write("selp.bash", folder.run("completions bash").stdout);
    let press_tab = r#"source selp.bash; COMP_WORDS=(selp "$@"); COMP_CWORD=$#
        _selp selp "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("de", "demo devices\n"),
        ("hist --ha", "--half-open\n"),
        ("stats --quantile-method l", "linear lower\n"),
    ] {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", press_tab, "bash"]).args(typed.split(' ')).current_dir(folder.path(""));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap(), offered);
    }
}
