//! SD cards made by sfdisk, mkfs.vfat, mkfs.exfat, mke2fs and mtools.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, kernels, loader, pictures};
use stepstone_interop::{program, run, stepstone, system};
use stepstone_manual::Page;
use stepstone_sim::{BootSwitch, Fault, SdCard};

const GB: u64 = 1 << 30;
const NAME: &str = "Ядро with a name that takes four directory entries.bin";

fn tool(folder: &Path, line: &[&str]) -> String {
    run(program(line[0])
        .args(&line[1..])
        .current_dir(folder)
        .env("LC_ALL", "C.UTF-8")
        .env("MTOOLS_SKIP_CHECK", "1"))
}

fn blank_card(folder: &Path, size: u64) {
    File::create(folder.join("card")).unwrap().set_len(size).unwrap();
}

fn partition(folder: &Path, table: &str) {
    fs::write(folder.join("table"), table).unwrap();
    run(program("sfdisk").current_dir(folder).arg("card").stdin(File::open(folder.join("table")).unwrap()));
}

fn insert(board: &mut Board, folder: &Path) {
    board.set_card(Some(SdCard::open(&folder.join("card")).unwrap()));
}

/// Fills the folder `tree` as a root file system's /boot is filled, and returns its kernel.
fn make_tree(folder: &Path) -> Vec<u8> {
    let (tree, kernel) = (folder.join("tree"), kernels::zimage(1_300_000));
    fs::create_dir_all(tree.join("boot/old")).and_then(|()| fs::create_dir(tree.join("many"))).unwrap();
    fs::write(tree.join("boot/zImage-6.1"), &kernel).unwrap();
    let long = format!("/boot/{}zImage", "./".repeat(40));
    for (link, target) in [
        ("boot/zImage", "zImage-6.1"),
        ("boot/old/up", "../zImage"),
        ("long", &long),
        ("b", "boot/"),
        ("circle", "circle"),
    ] {
        symlink(target, tree.join(link)).unwrap();
    }
    (0..400).for_each(|number| {
        fs::write(tree.join(format!("many/file number {number}")), number.to_string()).unwrap()
    });
    kernel
}

/// Makes an ext volume of `size` that holds `tree`, from this `mib` of the card on.
fn mke2fs(folder: &Path, options: &str, mib: u64, size: &str) {
    let line = format!(
        "mke2fs -q -F -d tree {options} -E offset={},nodiscard,lazy_journal_init card {size}",
        mib << 20
    );
    tool(folder, &line.split(' ').collect::<Vec<_>>());
}

#[track_caller]
fn loads(board: &mut Board, line: &str, file: &[u8]) {
    board.put(LOAD_ADDRESS, &vec![0xee; file.len()]);
    assert!(board.command(line).contains(&format!("{} bytes", file.len())));
    assert!(board.memory(LOAD_ADDRESS, file.len()) == file, "{line}");
}

#[test]
fn every_usual_volume_from_mke2fs_is_listed_loaded_and_booted() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    let kernel = make_tree(folder);
    for (options, size) in [
        ("-t ext2", "64M"),
        ("-t ext2 -b 4096 -I 128", "900M"),
        ("-t ext3 -b 2048", "64M"),
        ("-t ext4", "64M"),
        ("-t ext4 -O ^64bit,^metadata_csum", "900M"),
        ("-t ext4 -O orphan_file,metadata_csum_seed", "60G"),
    ] {
        blank_card(folder, 64 * GB);
        mke2fs(folder, options, 0, size);
        // This gives the large directory its hash tree. Its status only says whether it changed anything.
        program("e2fsck").args(["-fyD", "card"]).current_dir(folder).output().unwrap();
        insert(&mut board, folder);
        loads(&mut board, "ext2load mmc 0:1 32000000 /boot/zImage", &kernel);
        loads(&mut board, "ext4load mmc 0 32000000 long 1001 12345", &kernel[0x12345..][..0x1001]);
        loads(&mut board, "load mmc 0 32000000 '/many/file number 321'", b"321");
        assert_eq!(board.command("size mmc 0:1 b/old/up; echo $filesize"), format!("{:x}\n", kernel.len()));
        let listing = board.command("ext2ls mmc 0:1 /boot");
        for line in ["old/\n", "zImage -> zImage-6.1\n", "zImage-6.1  1300000 bytes\n"] {
            assert!(listing.contains(line), "{options}: {listing}");
        }
    }
    assert_eq!(board.command("ls mmc 0 many").matches("file number").count(), 400);
    for (path, reason) in
        [("circle", "in a circle"), ("boot", "a directory"), ("BOOT/zImage", "no such file")]
    {
        board.refuses(&format!("load mmc 0 32000000 {path}"), reason);
    }
    board.refuses("fatls", "for ext use load and ls");
    assert!(board.boot("setenv bootfile boot/zImage; ext4load mmc 0:1 && bootm").runs(&kernel));
}

#[test]
fn volumes_are_found_in_logical_partitions_and_by_either_copy_of_a_gpt() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    let kernel = make_tree(folder);
    let dos = "1M,9M\n10M,,E\n11M,8M\n20M,32M\n60M,32M\n";
    let gpt =
        "label: gpt\ncard1: start=1M, size=9M\ncard6: start=20M, size=32M\ncard12: start=60M, size=32M\n";
    for (table, fat) in [(dos, "7"), (gpt, "c")] {
        blank_card(folder, GB);
        partition(folder, table);
        mke2fs(folder, "-t ext4", 20, "32M");
        tool(folder, &["mkfs.vfat", "-F", "16", "--offset", "122880", "card", "32768"]);
        tool(folder, &["mcopy", "-i", "card@@60M", "table", "::"]);
        insert(&mut board, folder);
        assert!(board.command("mmc part").contains(&format!("mmc 0:{fat} from sector 0001e000, 32 MiB")));
        loads(&mut board, "load mmc 0:6 32000000 boot/zImage", &kernel);
        loads(&mut board, &format!("load mmc 0:{fat} 32000000 table"), table.as_bytes());
        loads(&mut board, "fatload mmc 0 32000000 table", table.as_bytes());
        board.refuses("ls mmc 0:9", "no partition 9");
        board.refuses("ls mmc 0:1", "no FAT16, FAT32 or ext volume");
    }
    let card = open_card(folder);
    card.write_all_at(b"damage", 2 * 512 + 5 * 128 + 32).unwrap();
    loads(&mut board, "load mmc 0:6 32000000 boot/zImage", &kernel);
    card.write_all_at(b"damage", GB - 500).unwrap();
    board.refuses("ls", "GPT is damaged");
}

/// Runs these lines in `debugfs`, and returns what they print.
fn debugfs(folder: &Path, script: &str) -> String {
    fs::write(folder.join("script"), script).unwrap();
    tool(folder, &["debugfs", "-w", "-f", "script", "card"])
}

/// Where a file's block is on the volume.
fn block_of(folder: &Path, file: &str, index: u64) -> u64 {
    let said = tool(folder, &["debugfs", "-R", &format!("bmap {file} {index}"), "card"]);
    said.split_whitespace().next().unwrap().parse().unwrap()
}

/// A card whose file `f` is one KiB of `o`s, with a journal that `debugfs` has written but not replayed.
/// In its `script`, `F` stands for that file's block.
fn unclean_card(folder: &Path, options: &str, script: &str) {
    fs::create_dir_all(folder.join("tree"))
        .and_then(|()| fs::write(folder.join("tree/f"), [b'o'; 1024]))
        .unwrap();
    for name in ["a", "b"] {
        fs::write(folder.join(name), name.repeat(4096)).unwrap();
    }
    blank_card(folder, 64 << 20);
    mke2fs(folder, options, 0, "64M");
    debugfs(folder, &script.replace('F', &block_of(folder, "f", 0).to_string()));
    assert!(tool(folder, &["dumpe2fs", "-h", "card"]).contains("needs_recovery"));
}

/// The board loads `file` as `f`, and so does `debugfs` once `e2fsck` has replayed the journal.
#[track_caller]
fn agrees_with_e2fsck(board: &mut Board, folder: &Path, file: &[u8]) {
    insert(board, folder);
    loads(board, "load mmc 0 32000000 f", file);
    tool(folder, &["e2fsck", "-y", "-E", "journal_only", "card"]);
    debugfs(folder, "dump f replayed");
    assert!(fs::read(folder.join("replayed")).unwrap() == file);
}

fn open_card(folder: &Path) -> File {
    File::options().read(true).write(true).open(folder.join("card")).unwrap()
}

#[test]
fn a_volume_that_was_not_unmounted_is_read_as_its_journal_leaves_it() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    // The journal cannot hold this as it is, since its own blocks start so.
    let magic = [&[0xc0, 0x3b, 0x39, 0x98][..], &[b'm'; 4092]].concat();
    fs::write(folder.join("magic"), &magic).unwrap();
    fs::write(folder.join("three"), kernels::noise(3 * 4096)).unwrap();
    for (options, open, block_size) in [
        ("-t ext4", "jo -c -v 3", 1024),
        ("-t ext4 -b 4096", "jo -c -v 2", 4096),
        ("-t ext4 -O ^64bit", "jo -c", 1024),
        ("-t ext4 -O ^metadata_csum", "jo", 1024),
        ("-t ext3 -b 2048", "jo", 2048),
    ] {
        for (transactions, file) in [
            ("jw -b F a", &[b'a'; 1024][..]),
            ("jw -b F a\njw -b F b", &[b'b'; 1024]),
            ("jw -b F a\njw -b F -c b", &[b'a'; 1024]),
            ("jw -b F a\njw -r 9000,F", &[b'o'; 1024]),
            ("jw -b F a\njw -r F\njw -b F b", &[b'b'; 1024]),
            ("jw -b 9000,9001,F three", &kernels::noise(3 * 4096)[2 * block_size..][..1024]),
            ("jw -b F magic", &magic[..1024]),
        ] {
            println!("{options}: {transactions}");
            let script: String = transactions.lines().map(|line| format!("{open}\n{line}\njc\n")).collect();
            unclean_card(folder, options, &script);
            agrees_with_e2fsck(&mut board, folder, file);
        }
    }
}

#[test]
fn a_transaction_that_wraps_round_the_journals_end_counts() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    unclean_card(folder, "-t ext3 -J size=1", "jo\njw -b F a\njc\n");
    let (card, place) = (open_card(folder), |index| 1024 * block_of(folder, "<8>", index));
    for (from, to) in [(1, 1023), (2, 1), (3, 2)] {
        let mut block = [0; 1024];
        card.read_exact_at(&mut block, place(from))
            .and_then(|()| card.write_all_at(&block, place(to)))
            .unwrap();
    }
    card.write_all_at(&[0; 1024], place(3)).unwrap();
    card.write_all_at(&1023_u32.to_be_bytes(), place(0) + 28).unwrap();
    agrees_with_e2fsck(&mut board, folder, &[b'a'; 1024]);
}

#[test]
fn a_file_that_only_the_journal_knows_is_listed_and_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    let file = kernels::noise(2_000_000);
    fs::create_dir(folder.join("tree")).and_then(|()| fs::write(folder.join("file"), &file)).unwrap();
    for (options, open) in [("-t ext4", "jo -c"), ("-t ext3", "jo")] {
        blank_card(folder, 32 << 20);
        mke2fs(folder, options, 0, "32M");
        let before = fs::read(folder.join("card")).unwrap();
        debugfs(folder, "write file f");
        let after = fs::read(folder.join("card")).unwrap();
        let changed =
            after.chunks(1024).zip(before.chunks(1024)).enumerate().filter(|(_, (new, old))| new != old);
        let (numbers, blocks): (Vec<_>, Vec<_>) = changed.map(|(at, (new, _))| (at.to_string(), new)).unzip();
        fs::write(folder.join("card"), &before).unwrap();
        let mut script = format!("{open}\n");
        for (part, (numbers, blocks)) in numbers.chunks(200).zip(blocks.chunks(200)).enumerate() {
            fs::write(folder.join(format!("part{part}")), blocks.concat()).unwrap();
            script += &format!("jw -b {} part{part}\n", numbers.join(","));
        }
        debugfs(folder, &(script + "jc\n"));
        insert(&mut board, folder);
        assert!(board.command("ls").contains("f  2000000 bytes"));
        agrees_with_e2fsck(&mut board, folder, &file);
    }
}

#[test]
fn a_journal_that_cannot_be_read_is_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    let remedy = "its journal cannot be read here: run e2fsck";
    // The journal's magic, its flag for fast commits, and a descriptor.
    for (index, at, byte) in [(0, 0, 0), (0, 43, 0x32), (1, 15, 0)] {
        unclean_card(folder, "-t ext4", "jo -c\njw -b F a\njc\n");
        open_card(folder).write_all_at(&[byte], 1024 * block_of(folder, "<8>", index) + at).unwrap();
        insert(&mut board, folder);
        board.refuses("load mmc 0 32000000 f", remedy);
    }
    let filler = |part| format!("jw -b {}-{} /dev/zero\n", 40_000 + 512 * part, 40_511 + 512 * part);
    let filler: String = (0..8).map(filler).collect();
    unclean_card(folder, "-t ext4 -J size=8", &format!("jo -c\n{filler}jc\n"));
    agrees_with_e2fsck(&mut board, folder, &[b'o'; 1024]);
    unclean_card(folder, "-t ext4 -J size=8", &format!("jo -c\n{filler}jw -b F a\njc\n"));
    insert(&mut board, folder);
    board.refuses("load mmc 0 32000000 f", remedy);
    tool(folder, &["e2fsck", "-y", "card"]);
    agrees_with_e2fsck(&mut board, folder, &[b'a'; 1024]);
}

#[test]
fn holes_and_unwritten_extents_read_as_zeros() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    // So many pieces need a tree of extents, and the last hole spans whole blocks of pointers.
    let (mut file, noise) = (vec![0; 3 << 20], kernels::noise(3 << 20));
    fs::create_dir(folder.join("tree")).unwrap();
    let sparse = File::create(folder.join("tree/f")).unwrap();
    for at in (1..100).chain([250]).map(|piece| piece * 12_288) {
        file[at..][..4096].copy_from_slice(&noise[at..][..4096]);
        sparse.write_all_at(&file[at..][..4096], at as u64).unwrap();
    }
    sparse.set_len(file.len() as u64).unwrap();
    for (options, script) in
        [("-t ext2", ""), ("-t ext4", "fallocate f 0 2000"), ("-t ext4 -b 4096", "fallocate f 0 900")]
    {
        fs::write(folder.join("card"), vec![0xaa; 32 << 20]).unwrap();
        mke2fs(folder, options, 0, "32M");
        debugfs(folder, script);
        assert_eq!(debugfs(folder, "ex f").contains("Uninit"), !script.is_empty());
        insert(&mut board, folder);
        loads(&mut board, "load mmc 0 32000000 f", &file);
        loads(&mut board, "load mmc 0 32000000 f 5001 2ffd", &file[0x2ffd..][..0x5001]);
    }
    debugfs(folder, &format!("zap_block -o 20 -l 1 -p 0x41 {}", tree_block(folder)));
    insert(&mut board, folder);
    board.refuses("load mmc 0 32000000 f", "run e2fsck");
}

/// The first block of the tree of `f`'s extents.
fn tree_block(folder: &Path) -> String {
    let said = debugfs(folder, "stat f");
    said.split_once("(ETB0):").unwrap().1.chars().take_while(char::is_ascii_digit).collect()
}

#[test]
fn a_damaged_ext_volume_ends_in_a_message_at_the_prompt() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut board) = (folder.path(), Setup::default().prompt());
    make_tree(folder);
    for (damage, reason) in [
        ("sif long size 0x7fffffff", "run e2fsck"),
        ("sif boot block[0] 0xfffffff", "run e2fsck"),
        ("sif boot/zImage-6.1 block[IND] 0xfffffff", "run e2fsck"),
        ("sif boot/zImage-6.1 size 0x100000000", "smaller than 4 GiB"),
        ("zap_block -f boot -p 0x41 0", "run e2fsck"),
        ("ssv blocks_count 0x7fffffff", "too large or has unusual features"),
        ("ssv log_block_size 20", "too large or has unusual features"),
        ("feature inline_data", "too large or has unusual features"),
    ] {
        blank_card(folder, 32 << 20);
        mke2fs(folder, "-t ext2", 0, "32M");
        tool(folder, &["debugfs", "-w", "-R", damage, "card"]);
        insert(&mut board, folder);
        board.refuses("ext2load mmc 0 32000000 long", reason);
    }
}

#[test]
fn a_fragmented_long_named_file_loads_from_cards_that_mkfs_and_mtools_made() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let file = kernels::noise(500_001);
    fs::write(folder.join("file"), &file).unwrap();
    fs::write(folder.join("gap"), [0; 40_000]).unwrap();
    let mut board = Setup::default().prompt();

    for (size, bits, partitioned) in [GB, 8 * GB]
        .into_iter()
        .flat_map(|size| [(size, "16"), (size, "32")])
        .flat_map(|(size, bits)| [(size, bits, false), (size, bits, true)])
    {
        blank_card(folder, size);
        // FAT goes in the second partition, after one for Linux.
        let start = if partitioned { size / 8 * 5 / 512 } else { 0 };
        if partitioned {
            partition(folder, &format!("2048,8192,83\n{start},,c\n"));
        }
        let cluster = if bits == "16" { "64" } else { "8" };
        let kib = (size - start * 512).min(if bits == "16" { GB } else { size }) / 1024;
        tool(
            folder,
            &[
                "mkfs.vfat",
                "-F",
                bits,
                "-s",
                cluster,
                "-n",
                "LABEL",
                "--offset",
                &start.to_string(),
                "card",
                &kib.to_string(),
            ],
        );
        let image = format!("card@@{}", start * 512);
        let mtools = |line: &[&str]| tool(folder, &[&[line[0], "-i", &image], &line[1..]].concat());
        mtools(&["mmd", "::boot files"]);
        for name in ["::a", "::boot.scr", "::c", "::UPPER.TXT"] {
            mtools(&["mcopy", "gap", name]);
        }
        mtools(&["mdel", "::a", "::c"]);
        if bits == "32" {
            // Forgets where free space starts, so that mtools fills the gaps here too.
            let card = open_card(folder);
            card.write_all_at(&[0xff; 4], (start + 1) * 512 + 492).unwrap();
        }
        let path = format!("::boot files/{NAME}");
        mtools(&["mcopy", "file", &path]);
        assert_eq!(mtools(&["mshowfat", &path]).matches('<').count(), 3, "it is in three fragments");

        insert(&mut board, folder);
        board.put(LOAD_ADDRESS, &vec![0; file.len()]);
        assert_eq!(board.command("fatls"), "boot files/\nboot.scr  40000 bytes\nUPPER.TXT  40000 bytes\n");
        assert!(board.command("fatls mmc 0 'boot files'").contains(NAME));
        fs::write(folder.join("ini"), format!("kernel = boot files/{NAME}")).unwrap();
        mtools(&["mcopy", "ini", "::stepstone.ini"]);
        insert(&mut board, folder);
        // Noise is no kernel, but it has been loaded by the time that is noticed.
        assert!(board.try_command("mmc boot").contains("not a kernel"));
        assert!(board.memory(LOAD_ADDRESS, file.len()) == file, "FAT{bits} on {size} bytes");
    }
}

#[test]
fn exfat_and_fat12_are_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let mut board = Setup::default().prompt();
    for (format, reason) in [
        (&["mkfs.exfat", "card"][..], "exFAT: format it as FAT32"),
        (&["mkfs.vfat", "-F", "12", "card"], "format it as FAT32"),
    ] {
        blank_card(folder.path(), 32 << 20);
        tool(folder.path(), format);
        insert(&mut board, folder.path());
        board.refuses("fatls", reason);
    }
}

#[test]
fn a_root_larger_than_ram_installs_from_a_card() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    // Erased pages are not programmed, which keeps this short. Each MiB starts with its own noise.
    let mut root = vec![0xff; 65 << 20];
    for (piece, noise) in root.chunks_mut(1 << 20).zip(kernels::noise(65 << 12).chunks(1 << 12)) {
        piece[..noise.len()].copy_from_slice(noise);
    }
    fs::write(folder.join("root"), &root).unwrap();
    fs::write(folder.join("stepstone.ini"), "root = root\nforce = yes").unwrap();
    blank_card(folder, GB);
    tool(folder, &["mkfs.vfat", "-F", "32", "card"]);
    tool(folder, &["mcopy", "-i", "card", "root", "stepstone.ini", "::"]);
    let mut board = Setup::default().prompt();
    insert(&mut board, folder);
    board.command("mmc install");
    assert!(board.nand().data(0x56_0000, root.len()) == root);
}

/// Starts a blank board from NOR with `files` and this install file on its card, and then from NAND.
fn produce(setup: Setup, folder: &Path, text: &str, files: &[&str]) -> Board {
    fs::write(folder.join("stepstone.ini"), text).unwrap();
    blank_card(folder, GB);
    tool(folder, &["mkfs.vfat", "-F", "32", "card"]);
    tool(folder, &[&["mcopy", "-i", "card", "stepstone.ini"], files, &["::"]].concat());
    let mut board = setup.in_nor().start();
    insert(&mut board, folder);
    let (found, log) = board.wait_for_any(&["Installed. Set", "stepstone> "]);
    assert_eq!(found, 0, "{log}");
    board.power_cycle_from(BootSwitch::Nand);
    board
}

#[test]
fn one_card_makes_a_board_that_runs_linux_from_either_slot() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["Image", "root.ubi"].map(|name| system::file(name).display().to_string());
    let text = "kernel = Image\nroot = root.ubi\nslots = 2\n[settings]\nmodel = Pump 3";
    let mut board = produce(Setup::default(), folder.path(), text, &[&files[0], &files[1]]);
    let log = system::wait_for_shell(&mut board);
    assert!(log.contains(system::UP) && !log.contains("trial"), "{log}");
    assert!(system::command(&mut board, "fw_printenv model").contains("model=Pump 3"));
    board.restart();
    board.type_line("bootnand kernel_b");
    assert!(system::wait_for_shell(&mut board).contains(system::UP));
}

#[test]
fn the_manuals_card_makes_a_locked_board_with_a_splash_that_runs_linux() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("linux")).unwrap();
    for (name, bytes) in [
        ("stepstone-full.bin", loader().to_vec()),
        ("linux/zImage", system::read("zImage")),
        ("linux/root.ubi", system::read("root.ubi")),
        ("logo.bmp", pictures::bmp([240, 320], pictures::LOGO)),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let files = ["-s", "stepstone-full.bin", "linux", "logo.bmp"];
    let mut board = produce(Setup::default(), folder.path(), &manuals_install_file("splash"), &files);
    board.send("noise from a GPS\r");
    board.wait_for("Starting Linux");
    assert!(board.screen_on_since().is_some());
    assert!(system::wait_for_shell(&mut board).contains(system::UP));
}

/// The manual's install file that has `word` in it.
fn manuals_install_file(word: &str) -> String {
    let blocks = Page::read("docs/cables.md".into()).blocks;
    blocks.into_iter().find(|block| block.fence == "ini" && block.text.contains(word)).unwrap().text
}

#[test]
fn a_whole_image_on_a_card_moves_round_the_boards_bad_blocks_and_runs_linux() {
    let folder = tempfile::tempdir().unwrap();
    let mut image = stepstone();
    image
        .args(["image", "--ab", "--bad-blocks", "5", "--set", "model=Pump 3", "-o", "nand.img"])
        .current_dir(&folder);
    run(image.arg("--kernel").arg(system::file("Image")).arg("--root").arg(system::file("root.jffs2")));
    let worn = [1, 3, 8, 44].into_iter().map(Fault::BadBlock).fold(Setup::default(), Setup::fault);
    let text = &manuals_install_file("nand.img");
    let mut board = produce(worn.write("root", &kernels::noise(9 << 20)), folder.path(), text, &["nand.img"]);
    let log = system::wait_for_shell(&mut board);
    assert!(log.contains(system::UP) && !log.contains("trial") && !log.contains("Magic bitmask"), "{log}");
    board.restart();
    assert_eq!(board.command("echo $model $ethaddr"), "Pump 3 02:00:00:24:40:01\n");
    assert!(board.command("version").contains("full"));
}
