//! Outputs appear whole or not at all.

mod common;

use common::Folder;

#[test]
fn an_output_may_be_an_input() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(64);
    let values: Vec<f32> = (0..600).map(|index| index as f32).collect();
    folder.save("a.npy", &[20, 30], &values);
    folder.run("eval -i a=a.npy -e a+1 -o a.tif");
    folder.run("eval -i a=a.tif -e a*2 -o a.tif");
    folder.run("eval -i a=a.npy -i b=a.tif -e b-a -o a.npy");
    let expected: Vec<f32> = values.iter().map(|value| value + 2.0).collect();
    assert_eq!(folder.load("a.npy"), (vec![20, 30], expected));
    assert_eq!(folder.names(), ["a.npy", "a.tif"]);
}

#[test]
fn one_bad_output_keeps_all_earlier_files() {
    let folder = Folder::new();
    folder.save("a.npy", &[1], &[1f32]);
    folder.write("b.npy", "earlier");
    let start = "eval -i a=a.npy -e b=a+1;c=a+2 -o b=b.npy";
    folder.fails(&format!("{start} -o c=nowhere/c.npy"), &["nowhere", "does not exist"]);
    folder.fails(&format!("{start} -o c=./b.npy"), &["b.npy", "twice"]);
    folder.fails(&format!("{start} -o c=c.csv/"), &["c.csv/", "folder"]);
    folder.fails(&format!("{start} -o c=c.jpg"), &["c.jpg", ".tif"]);
    assert_eq!(folder.read_text("b.npy"), "earlier");
}

#[cfg(unix)]
#[test]
fn a_named_pipe_that_closes_is_an_error() {
    let folder = Folder::new();
    folder.save("a.npy", &[500, 500], &vec![1f32; 250_000]);
    let pipe = folder.path("pipe.csv");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(|| drop(std::fs::File::open(pipe)));
    folder.fails("eval -i a=a.npy -e b=a+1;c=a*2 -o b=pipe.csv -o c=c.npy", &["pipe.csv"]);
}

#[cfg(unix)]
mod unix {
    use std::io::{BufReader, Read};
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::time::{Duration, Instant};
    use std::{fs, process::Stdio, ptr::null_mut, thread};

    use super::Folder;

    #[test]
    fn a_link_stays_a_link_and_permissions_are_kept() {
        let folder = Folder::new();
        folder.write("real.csv", "earlier");
        fs::set_permissions(folder.path("real.csv"), fs::Permissions::from_mode(0o640)).unwrap();
        symlink("real.csv", folder.path("link.csv")).unwrap();
        folder.run("eval -e 0.5 -o link.csv");
        assert!(folder.path("link.csv").is_symlink());
        assert_eq!(folder.read_text("real.csv"), "0.5\n");
        assert_eq!(folder.path("real.csv").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_tilde_after_a_name_is_the_home_folder() {
        let folder = Folder::new();
        fs::create_dir(folder.path("home")).unwrap();
        folder.write("home/a.csv", "1,2\n");
        let mut command = folder.command("eval -i a=~/a.csv:1 -e b=a>1 -o b=~/b.csv");
        assert!(command.env("HOME", folder.path("home")).output().unwrap().status.success());
        assert_eq!(folder.read_text("home/b.csv"), "0,1\n");
    }

    #[test]
    fn a_full_disk_keeps_the_earlier_file() {
        let folder = Folder::new();
        let values: Vec<f64> = (0..4096).map(|index| f64::from(index).sqrt()).collect();
        folder.save("a.npy", &[64, 64], &values);
        for name in ["out.npy", "out.tif", "out.csv", "out.png"] {
            folder.write(name, "earlier");
            let before = folder.names();
            let mut command = folder.command(&format!("eval -i a=a.npy -e a -o {name}"));
            let limit = libc::rlimit { rlim_cur: 1000, rlim_max: 1000 };
            // SAFETY: `setrlimit` is safe between fork and exec, and `limit` outlives the call.
            unsafe {
                command.pre_exec(move || {
                    libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                    Ok(())
                })
            };
            let output = command.output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(message.contains(name) && message.contains("too large"), "{message}");
            assert_eq!(output.status.code(), Some(1));
            assert_eq!((folder.names(), folder.read_text(name)), (before, "earlier".into()));
        }
    }

    fn with_endless_input() -> Folder {
        let folder = Folder::new();
        // A hole of 64 GiB takes no room, and cannot be worked through before a test ends.
        folder.write("a.npy", super::common::npy("|u1", false, &[1 << 20, 1 << 16], &[]));
        let input = fs::File::options().write(true).open(folder.path("a.npy")).unwrap();
        input.set_len((1 << 36) + 128).unwrap();
        folder
    }

    #[test]
    fn long_work_shows_progress_on_a_terminal() {
        let folder = with_endless_input();
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the two descriptors are written by the call, and then owned by the files.
        let (screen, terminal) = unsafe {
            assert_eq!(
                libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()),
                0
            );
            (fs::File::from_raw_fd(ours), fs::File::from_raw_fd(theirs))
        };
        let mut command = folder.command("eval -i a=a.npy -e a -o out.tif --device cpu");
        command.env("TERM", "xterm").env("SELP_PIECE_BYTES", "1000000").stderr(terminal);
        let (start, mut child) = (Instant::now(), command.spawn().unwrap());
        drop(command);
        let shows_percent = BufReader::new(screen).bytes().map_while(Result::ok).any(|b| b == b'%');
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(shows_percent && start.elapsed() >= Duration::from_secs(1));
    }

    #[test]
    fn a_signal_keeps_the_earlier_file() {
        let folder = with_endless_input();
        folder.write("out.tif", "earlier");
        let long_loop = "'repeat 4000000000 { a = sin(a) }; a'";
        for (signal, program) in
            [(libc::SIGINT, "a"), (libc::SIGTERM, "a"), (libc::SIGINT, long_loop)]
        {
            let mut command =
                folder.command(&format!("eval -i a=a.npy -e {program} -o out.tif --device cpu"));
            let mut child = command.stderr(Stdio::null()).spawn().unwrap();
            while folder.names().len() < 3 {
                assert_eq!(child.try_wait().unwrap(), None);
                thread::sleep(Duration::from_millis(2));
            }
            // SAFETY: the child has not been waited for, so the id is still its own.
            unsafe { libc::kill(child.id() as i32, signal) };
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!(folder.names(), ["a.npy", "out.tif"]);
            assert_eq!(folder.read_text("out.tif"), "earlier");
        }
    }
}

#[test]
fn a_result_that_gdal_would_take_for_nodata_gets_a_warning() {
    let folder = Folder::new();
    folder.save("a.npy", &[1, 3], &[-9997.002f32, -9997.5, 1.0]);
    for precision in ["f32", "f64"] {
        let line =
            format!("eval -i a=a.npy -e a*1 --precision {precision} --nodata -9997 -o y.tif");
        assert!(folder.run(&line).stderr.contains("1 value: in y.tif, a valid result is so near"));
        assert_eq!(folder.run("text y.tif").stdout, ",-9997.5,1.0\n");
    }
}
