//! How the image file is written, and which files it may replace.

use crate::Desk;
use std::fs;
#[cfg(unix)]
use std::process::{Command, Stdio};

#[test]
#[cfg(unix)]
fn a_root_is_never_all_in_memory() {
    let desk = Desk::new();
    fs::File::create(desk.path("root")).unwrap().set_len(120 << 20).unwrap();
    let script = "ulimit -d 100000; exec \"$0\" image --force --root root -o nand.img";
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_stepstone")])
        .current_dir(&desk.0)
        .output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

#[test]
#[cfg(unix)]
fn ctrl_c_leaves_no_file_behind() {
    let desk = Desk::new();
    let files = || fs::read_dir(&desk.0).unwrap().count();
    let before = files();
    // It waits for a root that never comes.
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepstone"));
    command.args("image --root /dev/stdin -o nand.img".split(' ')).current_dir(&desk.0).stdin(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let _pipe = child.stdin.take();
    while files() == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), before));
}

#[test]
fn a_file_that_is_not_an_image_is_replaced_only_by_force() {
    let desk = Desk::new();
    desk.fails("image --kernel zImage -o zImage", "--force");
    assert_eq!(desk.inspect("zImage")["format"], "zImage");
    desk.succeeds("image --chip k9f1208 --force -o zImage");
    assert_eq!(desk.inspect("zImage")["kind"], "nand_image");
}

#[test]
fn an_image_is_replaced_freely_only_until_something_else_writes_to_it() {
    let desk = Desk::new();
    desk.succeeds("image --chip k9f1208 -o nand.img");
    desk.succeeds("image --chip k9f1208 --set kept=1 -o nand.img");
    let before = fs::read(desk.path("nand.img")).unwrap();
    fs::write(desk.path("nand.img"), &before).unwrap();
    desk.fails("image --chip k9f1208 -o nand.img", "--force");
    assert!(fs::read(desk.path("nand.img")).unwrap() == before);
    desk.succeeds("image --chip k9f1208 --force -o nand.img");
}
