//! The GPU writes the same files as the CPU. Without a GPU these tests fail.

#![cfg(feature = "cuda")]

mod common;

use common::Folder;

/// Runs `eval` on each device, with the layers as GeoTIFFs, and compares them and the warnings.
fn same_on_both(folder: &Folder, flags: &str, layers: &[&str]) {
    let outputs: String = layers.iter().map(|name| format!(" -o {name}={name}.tif")).collect();
    let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
        let stderr = folder.run(&format!("eval {flags}{outputs} --device {device}")).stderr;
        let (first, warnings) = stderr.split_once('\n').unwrap();
        assert!(first.starts_with(&format!("device: {device}")), "{stderr}");
        let files: Vec<_> = layers.iter().map(|name| folder.read(&format!("{name}.tif"))).collect();
        (warnings.to_owned(), files)
    });
    assert_eq!(gpu.0, cpu.0);
    assert!(gpu.1 == cpu.1, "the files differ");
}

#[test]
fn nodata_tables_and_warnings_in_many_pieces() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(9000);
    folder.save("a.npy", &[61, 67], &(0..61 * 67).map(|at| at % 13 - 2).collect::<Vec<i16>>());
    folder.write("table.csv", "1.5,2.5,4,8\n");
    let flags = "-i a=a.npy --input-nodata 9 --table t=table.csv --type whole=u8 --nodata whole=2 \
                 -e whole=sqrt(a);found=lookup(t,a)/a;large=a>4";
    same_on_both(&folder, flags, &["whole", "found", "large"]);
}

#[test]
fn a_slope_and_a_stack_from_a_geotiff_in_many_pieces() {
    let mut folder = Folder::new();
    let heights: Vec<i16> = (0..700 * 301).map(|at| (at * 7919 % 1013) as i16).collect();
    folder.save("dem.npy", &[700, 301], &heights);
    folder.run("eval -i z=dem.npy -e z -o dem.tif --nodata 14 --device cpu");
    folder.write("slope.selp", common::SLOPE);
    folder.set_piece_bytes(100_000);
    let flags = "-i z=dem.tif -f slope.selp -s size=30 --type half=f16 \
                 -e half=slope;place=stack(row(),col(),neighbor(z,-2,3,edge=wrap))";
    for switch in ["", "--contract"] {
        same_on_both(&folder, &format!("{flags} {switch}"), &["slope", "half", "place"]);
    }
}

#[test]
fn a_slope_on_landsat() {
    let Some(shared) = common::shared("a_slope_on_landsat") else { return };
    let mut folder = Folder::new();
    folder.write("slope.selp", common::SLOPE);
    folder.set_piece_bytes(20_000);
    let band = shared.join("data/l8_mendoza/LC82320832016040LGN00_band10.tif");
    let flags = format!("-i 'z={}' -f slope.selp -s size=30", band.display());
    same_on_both(&folder, &flags, &["slope"]);
}

#[test]
fn emissivity_on_landsat() {
    let Some(shared) = common::shared("emissivity_on_landsat") else { return };
    let shared = shared.display();
    let band = format!("{shared}/data/l8_mendoza/LC82320832016040LGN00_band");
    for precision in ["f32", "f64"] {
        let flags = format!(
            "-f '{shared}/programs/emissivity.selp' -i 'b4={band}4.tif' -i 'b5={band}5.tif' \
             -s sun=0.7955021 --precision {precision}"
        );
        same_on_both(&Folder::new(), &flags, &["ndvi", "lai", "enb"]);
    }
}

#[test]
fn the_demo_takes_the_gpu() {
    let folder = Folder::new();
    assert!(folder.run("demo --side 100").stdout.contains("device  gpu:0"));
    assert!(folder.run("devices").stdout.contains("\ngpu:0 ("));
}

#[test]
fn counts_quantiles_and_text_in_many_pieces() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(3000);
    folder.save("a.npy", &[61, 67], &(0..61 * 67).map(|at| at * 7 % 1013).collect::<Vec<i16>>());
    for command in ["hist --bins 9 --json --where x>3", "stats --quantiles 0.1,0.5", "text"] {
        let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
            let printed =
                folder.run(&format!("{command} a.npy --input-nodata 14 --device {device}"));
            // The devices may add the squares in different orders.
            printed
                .stdout
                .lines()
                .filter(|line| !line.starts_with("std"))
                .collect::<Vec<_>>()
                .join("\n")
        });
        assert!(gpu == cpu && !gpu.is_empty(), "{command}\n{gpu}\n{cpu}");
    }
}

#[test]
fn evapotranspiration_on_landsat_whole_and_in_small_pieces() {
    let Some(shared) = common::shared("evapotranspiration_on_landsat") else { return };
    let mut folder = Folder::new();
    for memory in ["1G", "0"] {
        for precision in ["f32", "f64"] {
            let flags = common::evapotranspiration(&shared);
            same_on_both(
                &folder,
                &format!("{flags} --precision {precision} --memory {memory}"),
                &["et"],
            );
        }
        folder.set_piece_bytes(200_000);
    }
}

#[test]
fn groups_windows_and_selections_in_many_pieces() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(30_000);
    folder.save("a.npy", &[161, 67], &Vec::from_iter((0..161 * 67).map(|at| (at as f32).sin())));
    let program =
        "zone=i32(floor(a*9));near=std(a,window=7)-median(a,by=zone);sums=cumsum(a,axis=0)";
    same_on_both(&folder, &format!("-i a=a.npy -e {program}"), &["near", "sums"]);
    let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
        folder.run(&format!(
            "eval -i a=a.npy -e compress(a,a>mean(a)) -o kept.npy --device {device}"
        ));
        let groups = folder.run(&format!(
            "stats a.npy --by i64(floor(x*9))<<40 --quantiles 0.3 --device {device}"
        ));
        (folder.read("kept.npy"), groups.stdout)
    });
    assert_eq!(gpu, cpu);
}

#[test]
fn a_stack_of_dates_on_unlike_grids_as_a_cog() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(200_000);
    for date in 0..5 {
        let size = 10 * (1 + date % 2);
        let header = format!(
            "ncols 150\nnrows 140\nxllcorner {}\nyllcorner 0\ncellsize {size}\nNODATA_value {date}\n",
            20 * date
        );
        let cells =
            String::from_iter((0..150 * 140).map(|at| format!("{} ", (at * 7919 + date) % 23)));
        folder.write(&format!("date{date}.asc"), header + &cells);
    }
    let flags = "--stack t=date*.asc --extent union --crop 3,1,270,299 --cog \
                 -e middle=median(t,axis=0)+x()*yres();best=at(t,argmax(t,axis=0),axis=0);all=t";
    same_on_both(&folder, flags, &["middle", "best", "all"]);
}

#[test]
fn pairs_with_a_table() {
    let folder = Folder::new();
    folder.save("x.npy", &[900], &Vec::from_iter((0..900).map(|at| (at * 7919 % 1013) as f32)));
    folder.write("table.csv", "1.5,2.5,4,8\n");
    let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
        folder.run(&format!(
            "pairs -i x=x.npy --table t=table.csv -e 'abs(x_i - x_j) + lookup(t, j % 4)' \
             --reduce max -o out.csv --device {device}"
        ));
        folder.read_text("out.csv")
    });
    assert_eq!(gpu, cpu);
}
