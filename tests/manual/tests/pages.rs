//! The manual holds together, and its commands for the prompt work.

use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use stepstone_board_tests::{Board, Setup, kernels};
use stepstone_build::workspace;
use stepstone_manual::{Page, Runner, pages};
use stepstone_shell::{ERROR_PREFIX, PROMPT};
use stepstone_sim::{SdCard, net::Server};

/// The board's own `help` writes this page, and a test of the shell keeps the two the same.
const GENERATED: &str = "docs/commands.md";

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(&page.path);
            let target = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let has_anchor =
                || Page::read(target.display().to_string()).anchors.iter().any(|name| name == anchor);
            if !(workspace().join(&target).exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = Page::read("README.md".into()).links;
    for page in pages().iter().filter(|page| page.path != "README.md") {
        assert!(links.contains(&page.path), "the README has no link to {}", page.path);
    }
}

#[test]
fn every_code_block_says_who_runs_it() {
    let mut faults = Vec::new();
    for page in pages().iter().filter(|page| page.path != GENERATED) {
        for block in &page.blocks {
            match block.runner() {
                None => faults.push(format!(
                    "{}: no fence from tests/manual/src/lib.rs on {:?}",
                    page.path, block.text
                )),
                Some(Runner::File(path)) => {
                    let source = fs::read_to_string(workspace().join(path)).unwrap_or_default();
                    // Tests pass their own files and numbers, so only each line's program is looked for.
                    let is_there = |line: &&str| {
                        line.split(' ').take(1).all(|name| name == "cd" || source.contains(name))
                    };
                    let missing = block.lines().filter(|line| !is_there(line));
                    faults.extend(missing.map(|line| format!("{}: {path} does not run {line:?}", page.path)));
                }
                Some(_) => {}
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_make_target_exists() {
    let files = fs::read_dir(workspace().join("tools/make")).unwrap();
    let rules: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let phony = rules.lines().filter_map(|line| line.strip_prefix(".PHONY:"));
    let targets: Vec<_> = phony.flat_map(str::split_whitespace).collect();
    for page in pages() {
        for arguments in page.command_lines().filter_map(|line| line.strip_prefix("make ")) {
            for target in arguments.split_whitespace().take_while(|word| !word.contains('=')) {
                assert!(targets.contains(&target), "{}: make has no target {target}", page.path);
            }
        }
    }
}

/// A board at its prompt that has just downloaded a kernel, and has more on its network and its card.
fn equipped_board(folder: &Path) -> Board {
    let (kernel, card) = (kernels::zimage(100_000), folder.join("card.img"));
    fs::write(folder.join("zImage"), &kernel).unwrap();
    let mut file = File::options().create_new(true).read(true).write(true).open(&card).unwrap();
    file.set_len(16 << 20).unwrap();
    fatfs::format_volume(&mut file, FormatVolumeOptions::new().fat_type(FatType::Fat16)).unwrap();
    let volume = FileSystem::new(file, FsOptions::new()).unwrap();
    volume
        .root_dir()
        .create_dir("images")
        .unwrap()
        .create_file("my kernel")
        .unwrap()
        .write_all(&kernel)
        .unwrap();
    volume.unmount().unwrap();

    let mut board = Setup::default().prompt();
    board.plug_network(Server::new(folder).unwrap().with_nfs(folder).unwrap());
    board.set_card(Some(SdCard::open(&card).unwrap()));
    board.download(&kernel);
    board
}

#[test]
fn every_command_for_the_prompt_works() {
    let folder = tempfile::tempdir().unwrap();
    let (fresh, mut lines) = (equipped_board(folder.path()), 0);
    for page in pages() {
        for block in page.blocks_for(Runner::Board) {
            let mut board = fresh.clone();
            for line in block.text.lines() {
                board.type_line(line);
                let (_, output) = board.wait_for_any(&[PROMPT, kernels::RUNNING]);
                assert!(!output.contains(ERROR_PREFIX), "{}: `{line}` failed:\n{output}", page.path);
                lines += 1;
            }
        }
    }
    assert!(lines > 0);
}
