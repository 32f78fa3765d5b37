//! `stepstone card`.

use std::fs;
use std::path::Path;
use std::process::Command;
use stepstone_formats::program;

fn card(folder: &Path, options: &[&str]) -> bool {
    Command::new(env!("CARGO_BIN_EXE_stepstone"))
        .arg("card")
        .arg(folder)
        .args(options)
        .output()
        .unwrap()
        .status
        .success()
}

#[test]
fn the_card_starts_stepstone_from_ram_unless_told_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read(folder.path().join("images").join(name)).unwrap();
    for (options, wanted) in [
        (&[][..], "Action = Run\r\nOS = UserBin\r\nUserBin-Image = stepstone.bin\r\n"),
        (&["--install"], "LowFormat = No\r\nLinux-BootLoader = stepstone.bin\r\n"),
    ] {
        assert!(card(folder.path(), options));
        let orders = String::from_utf8(read("FriendlyARM.ini")).unwrap();
        assert!(orders.starts_with("#This line cannot be removed.") && orders.contains(wanted), "{orders}");
        assert!(program::verify(&read("stepstone.bin")).is_ok());
    }
    assert!(read("stepstone.bin").len() <= program::LOADER_LIMIT);
    assert_eq!(fs::read_dir(folder.path().join("images")).unwrap().count(), 2);
}

#[test]
fn the_owners_own_orders_are_kept_in_whatever_letter_case() {
    let folder = tempfile::tempdir().unwrap();
    let images = folder.path().join("Images");
    fs::create_dir(&images).unwrap();
    fs::write(images.join("friendlyarm.ini"), "Action = Install").unwrap();
    assert!(card(folder.path(), &[]));
    assert_eq!(fs::read_to_string(images.join("friendlyarm.1.old")).unwrap(), "Action = Install");
    assert!(fs::read_to_string(images.join("friendlyarm.ini")).unwrap().contains("Action = Run"));
}

#[test]
fn a_card_that_is_not_mounted_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    assert!(!card(&folder.path().join("CARD"), &[]));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
