//! `stepstone image` and `stepstone inspect`, as a user runs them.

use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use stepstone_board_tests::{fit, kernels, loaders, roots};
use stepstone_formats::image::uimage::Contents;
use stepstone_image::NandImage;
use stepstone_nand::{Block, Chip, Page};

/// A device tree: the header, an empty list of reserved memory, and a root node with nothing in it.
const TREE: [u32; 18] = [0xD00D_FEED, 72, 56, 72, 40, 17, 16, 0, 0, 16, 0, 0, 0, 0, 1, 0, 2, 9];

/// A directory with a kernel of each kind and a root image.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let mut zimage = noise(200_000);
        zimage[0x24..0x30]
            .copy_from_slice([0x016F_2818, 0, 200_000_u32].map(u32::to_le_bytes).as_flattened());
        desk.put("zImage", &zimage);
        desk.put("Image", &[&0xEE10_9F10_u32.to_le_bytes()[..], &noise(999).repeat(300)].concat());
        desk.put("initrd", &noise(5000));
        desk.put("root.jffs2", &roots::jffs2(3 << 12));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn run(&self, line: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_stepstone"))
            .args(line.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap()
    }

    fn succeeds(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn fails(&self, line: &str, reason: &str) {
        let output = self.run(line);
        let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
        assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains(reason), "{line}: {said}");
    }

    fn inspect(&self, name: &str) -> Value {
        serde_json::from_slice(&self.run(&format!("inspect --json {name}")).stdout).unwrap()
    }

    /// Builds an image for the smallest chip, which is the quickest, and inspects it.
    fn image(&self, options: &str) -> Value {
        self.succeeds(&format!("image --chip k9f1208 {options} -o nand.img"));
        self.inspect("nand.img")
    }

    /// Changes the cells of that image, and inspects it again.
    fn wear(&self, change: impl FnOnce(&mut NandImage)) -> Value {
        let mut image = NandImage::open(&self.path("nand.img")).unwrap();
        change(&mut image);
        image.save(&self.path("nand.img")).unwrap();
        self.inspect("nand.img")
    }
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn holds(report: &Value, partition: usize) -> &Value {
    &report["partitions"][partition]["holds"]
}

#[test]
fn an_image_holds_what_was_asked_for_where_the_factory_has_it() {
    let desk = Desk::new();
    desk.succeeds("image --kernel Image --initrd initrd --root root.jffs2 --set a=b=c --set nand_ecc=hard --bad-blocks 3,900 -o nand.img");
    let report = desk.inspect("nand.img");
    assert_eq!(fs::metadata(desk.path("nand.img")).unwrap().len(), 1024 * 64 * 2112);
    assert_eq!(
        (&report["sound"], &report["bad_blocks"], &report["settings"]["a"]),
        (&json!(true), &json!([3, 900]), &json!("b=c"))
    );
    let partitions = report["partitions"].as_array().unwrap();
    assert_eq!(
        partitions.iter().map(|it| &it["start"]).collect::<Vec<_>>(),
        [0, 0x2_0000, 0x6_0000, 0x56_0000]
    );
    assert_eq!((&partitions[2]["ecc"], &holds(&report, 0)["kind"]), (&json!("hard"), &json!("flat_image")));
    let kernel = holds(&report, 2);
    assert_eq!(
        (&kernel["unpacked_size"], &kernel["uimage"]["compression"]),
        (&json!(299_704), &json!("lz4"))
    );
    assert_eq!(
        (&kernel["uimage"]["parts"][1], &holds(&report, 3)["format"]),
        (&json!(5000), &json!("JFFS2"))
    );
    assert!(desk.succeeds("inspect nand.img").contains("/dev/mtd1 0x20000 0x4000 0x20000 1"));
}

#[test]
fn a_zimage_gets_a_checksum_unless_it_is_to_be_bare_or_the_loader_is_anothers() {
    let desk = Desk::new();
    for (options, format) in [("", "uImage"), (" --bare", "zImage"), (" --loader initrd", "zImage")] {
        assert_eq!(holds(&desk.image(&format!("--kernel zImage{options}")), 2)["format"], format);
    }
}

#[test]
fn two_slots_start_out_alike_with_a_confirmed() {
    let report = Desk::new().image("--ab --kernel zImage --root root.jffs2");
    assert_eq!(report["slots"], json!({"A": "is confirmed", "B": "is on standby"}));
    assert_eq!((holds(&report, 2), holds(&report, 3)), (holds(&report, 4), holds(&report, 5)));
    assert_eq!(report["partitions"][3]["size"], report["partitions"][5]["size"]);
}

#[test]
fn a_large_program_is_taken_only_while_nothing_is_in_its_way() {
    let desk = Desk::new();
    desk.put("big", &noise(1_100_000));
    assert_eq!(
        desk.image("--loader big --force --root root.jffs2 --bad-blocks 1,2")["partitions"][2]["used_blocks"],
        46
    );
    desk.fails("image --loader big --kernel zImage -o other.img", "nothing can go to the kernel");
    desk.fails("image --loader big --set a=1 -o other.img", "nothing can go to the settings");
}

#[test]
fn a_slip_is_refused_with_its_reason_and_writes_no_file() {
    let desk = Desk::new();
    desk.put("empty", &[]);
    desk.put("short.jffs2", &roots::jffs2(3 << 12)[..2 << 12]);
    desk.put("small.yaffs", &roots::yaffs2(512, 399));
    desk.put("large.yaffs", &roots::yaffs2(4096, 9));
    desk.put("short.yaffs", &roots::yaffs2(2048, 9)[..5 * 2112]);
    for (name, length) in [("large", 60 << 20), ("huge", 3 << 30)] {
        fs::File::create(desk.path(name)).unwrap().set_len(length).unwrap();
    }
    desk.put("short", &fs::read(desk.path("zImage")).unwrap()[..1000]);
    desk.put("cut.bin", &loaders().small.flat[..200]);
    for (options, reason) in [
        ("--kernel root.jffs2", "not a kernel"),
        ("--kernel short", "cut short"),
        ("--kernel missing", "cannot read missing"),
        ("--kernel zImage --initrd empty", "empty"),
        ("--initrd initrd", "--kernel"),
        ("--root zImage", "is a zImage"),
        ("--loader zImage", "cannot start from"),
        ("--loader cut.bin", "cut short"),
        ("--bad-blocks 0", "block 0"),
        ("--bad-blocks 1024", "blocks 0 to 1023"),
        ("--bad-blocks 1,2 --set a=1", "every settings block is bad"),
        ("--set novalue", "NAME=VALUE"),
        ("--set machid=mini2440", "hexadecimal"),
        ("--set baudrate=1152000", "standard rate"),
        ("--set ipaddr=192.168.1", "four numbers"),
        ("--set bootargs='quiet'", "without quotes"),
        ("--kernel zImage --dtb initrd", "not a whole .dtb"),
        ("--kernel zImage --initrd Image", "initrd is a raw Image"),
        ("--kernel zImage --root initrd", "no known kind"),
        ("--root root.jffs2", "set nand_ecc"),
        ("--kernel zImage --root short.jffs2", "cut short"),
        ("--kernel zImage --root small.yaffs", "2048 + 64"),
        ("--kernel zImage --root large.yaffs", "2048 + 64"),
        ("--kernel zImage --root short.yaffs", "cut short"),
        ("--kernel zImage --root huge", "too big"),
        ("--kernel zImage --initrd huge", "too big"),
        ("--set mtdparts=nand:99m@1m(kernel) --kernel zImage --initrd large", "no room in RAM"),
        ("--set nand_ecc=bch", "soft or hard"),
        ("--set mtdparts=nand:128k(loader),-(root)", "starts below 0x60000"),
        ("--set mtdparts=nand:128k@1m(kernel) --kernel zImage", "too big"),
        ("--chip k9x", "k9f1208"),
    ] {
        desk.fails(&format!("image {options} -o nand.img"), reason);
        assert!(!desk.path("nand.img").exists());
    }
}

#[test]
fn the_command_line_follows_from_the_root_unless_it_is_given() {
    let desk = Desk::new();
    let bootargs = |options| {
        desk.image(&format!("--kernel zImage --root root.jffs2{options}"))["settings"]["bootargs"].clone()
    };
    assert_eq!(
        bootargs(""),
        "noinitrd root=/dev/mtdblock3 rootfstype=jffs2 rw init=/linuxrc console=ttySAC0"
    );
    assert_eq!(bootargs(" --set bootargs=quiet"), "quiet");

    desk.put("root.yaffs", &[roots::yaffs2(2048, 9), vec![0x1A; 100]].concat());
    desk.succeeds("image --kernel zImage --root root.yaffs -o nand.img");
    assert_eq!(
        desk.inspect("nand.img")["settings_saved"],
        false,
        "the factory's root needs the factory's line"
    );
    assert_eq!(desk.inspect("root.yaffs")["chips"][0], "k9f1g08");
}

#[test]
fn a_device_tree_joins_the_kernel_with_or_without_an_initrd() {
    let desk = Desk::new();
    desk.put("board.dtb", TREE.map(u32::to_be_bytes).as_flattened());
    for (options, initrd) in [("", 4), (" --initrd initrd", 5000)] {
        let report = desk.image(&format!("--kernel zImage --dtb board.dtb{options}"));
        assert_eq!(
            (&holds(&report, 2)["uimage"]["parts"], &report["sound"]),
            (&json!([200_000, initrd, 72]), &json!(true))
        );
    }
}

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

#[test]
fn wear_is_counted_and_damage_is_named() {
    let desk = Desk::new();
    desk.image("--kernel zImage --set a=1");
    let flip = |offsets: &[u32]| desk.wear(|image| offsets.iter().for_each(|&at| image.flip_bit(at, 0)));
    let worn = flip(&[0x4_0020, 0x6_1000, 0x7_0000]);
    assert_eq!((&worn["sound"], &worn["partitions"][2]["repaired_bits"]), (&json!(true), &json!(2)));
    assert_eq!(holds(&worn, 1)["copies"], json!(["worn (1 bits repaired)", "sound"]));
    assert_eq!(flip(&[0x7_0001])["partitions"][2]["unreadable_pages"], 1);
    desk.fails("inspect nand.img", "kernel: the page at 0x70000 is beyond repair");
    assert_eq!(
        flip(&[0x7_1000, 0x7_1001])["problems"][0],
        "kernel: 2 pages are beyond repair, the first at 0x70000"
    );
}

#[test]
fn a_flipped_marker_makes_a_block_doubtful_and_its_kernel_is_still_read() {
    const SECOND_KERNEL_BLOCK: u32 = 25;
    let desk = Desk::new();
    let fresh = desk.image("--kernel zImage --bad-blocks 900");
    let worn = desk.wear(|image| image.page_mut(Page(SECOND_KERNEL_BLOCK * 32))[512 + 5] ^= 1);
    assert_eq!(
        (&worn["doubtful_blocks"], &worn["bad_blocks"]),
        (&json!([SECOND_KERNEL_BLOCK]), &json!([900]))
    );
    assert_eq!((holds(&worn, 2), &worn["sound"]), (holds(&fresh, 2), &json!(true)));
    assert!(desk.succeeds("inspect nand.img").contains("which Linux takes for bad: 25\n"));
}

#[test]
fn a_flip_in_the_loader_is_a_problem_only_where_the_soc_reads_without_ecc() {
    let desk = Desk::new();
    desk.image("--set a=1");
    let worn = desk.wear(|image| image.flip_bit(0x1000, 3));
    assert_eq!((&worn["sound"], &worn["partitions"][0]["repaired_bits"]), (&json!(true), &json!(1)));
    desk.wear(|image| image.flip_bit(0xFFF, 3));
    desk.fails("inspect nand.img", "loader: a bit has flipped at 0xfff, in the first 4 KiB");
}

#[test]
fn a_loader_burned_without_ecc_survives_one_flip_and_not_two() {
    let desk = Desk::new();
    desk.image("--set a=1");
    let worn = desk.wear(|image| {
        (0..0x4_0000 / 512).for_each(|page| image.page_mut(Page(page))[512..].fill(0xFF));
        image.flip_bit(0x3000, 1);
    });
    assert_eq!((&worn["sound"], &worn["partitions"][0]["ecc"]), (&json!(true), &json!("none")));
    assert_eq!(desk.wear(|image| image.flip_bit(0x5004, 6))["sound"], false);
}

#[test]
fn a_lost_loader_slot_and_lost_settings_are_named() {
    let desk = Desk::new();
    desk.image("--kernel zImage --set a=1");
    let ruin = |offset| desk.wear(|image| (0..2).for_each(|bit| image.flip_bit(offset, bit)));
    assert_eq!(ruin(0x4E_1000)["loader_slots"], json!(["loader slot 2 at 0x4e0000: damaged"]));
    desk.fails("inspect nand.img", "loader slot 2 at 0x4e0000 is damaged; install the loader again");
    let one_copy = ruin(0x4_0010);
    assert_eq!(
        (&holds(&one_copy, 1)["copies"][1], &one_copy["settings"]["a"]),
        (&json!("sound"), &json!("1"))
    );
    assert_eq!(ruin(0x5_0010)["settings_saved"], false);
    desk.fails("inspect nand.img", "settings: neither copy is sound");
}

#[test]
fn a_loader_file_whose_second_half_is_damaged_is_refused() {
    let (desk, mut file) = (Desk::new(), loaders().file.clone());
    desk.put("whole.bin", &file);
    assert_eq!(desk.inspect("whole.bin")["full_loader_length"], loaders().full.flat.len());
    desk.put("cut.bin", &file[..file.len() - 1000]);
    *file.last_mut().unwrap() ^= 1;
    desk.put("changed.bin", &file);
    for (name, reason) in [("cut.bin", "cut short"), ("changed.bin", "checksum is wrong")] {
        desk.fails(&format!("inspect {name}"), reason);
        desk.fails(&format!("image --loader {name} -o nand.img"), reason);
    }
}

#[test]
fn an_image_with_a_key_takes_only_what_will_start_with_it() {
    let (desk, key) = (Desk::new(), format!("--set trusted_key={}", fit::KEY));
    desk.put("signed", &fit::signed(&[("kernel", &kernels::zimage(5000))]));
    desk.put("small.bin", &loaders().small.flat);
    for (options, reason) in [
        (format!("{key} --program initrd"), "signed"),
        (format!("{key} --kernel zImage --bare"), "leave out --bare"),
        (format!("{key} --loader small.bin"), "need the full loader"),
        ("--kernel signed --loader small.bin".into(), "need the full loader"),
        ("--kernel signed --set mtdparts=nand:2m@384k(kernel),-(root)".into(), "need the full loader"),
    ] {
        desk.fails(&format!("image {options} -o nand.img"), reason);
    }
    let report = desk.image(&format!("{key} --kernel signed"));
    assert_eq!((&report["sound"], &report["partitions"][4]["name"]), (&json!(true), &json!("loader_slots")));
    let slots = report["partitions"][4]["start"].as_u64().unwrap() as u32 >> 14;
    desk.wear(|image| (slots..4096).for_each(|block| image.erase(Block(block)).unwrap()));
    desk.fails("inspect nand.img", "need the full loader, which is missing");
}

#[test]
fn a_certificate_gives_its_key_however_an_editor_has_saved_it() {
    /// It holds [`fit::KEY`].
    const CERTIFICATE: &str = include_str!("test-key.crt");
    let desk = Desk::new();
    desk.put("saved.crt", format!("\u{FEFF}\n{}\n", CERTIFICATE.replace('\n', " \r\n  ")).as_bytes());
    assert_eq!(desk.image("--trust saved.crt")["settings"]["trusted_key"], fit::KEY);
    desk.put("two.crt", CERTIFICATE.repeat(2).as_bytes());
    desk.fails("image --trust two.crt -o other.img", "not one X.509 certificate");
}

#[test]
fn a_script_a_tree_or_a_loader_update_is_sound_by_itself_but_is_no_kernel() {
    let desk = Desk::new();
    desk.put("board.dtb", TREE.map(u32::to_be_bytes).as_flattened());
    let script = b"\0\0\0\x04\0\0\0\0boot";
    desk.put("boot.scr", &kernels::uimage_with(script, |header| header.contents = Contents::SCRIPT));
    desk.put("script.itb", &fit::signed(&[("script", b"boot")]));
    desk.put("loader.itb", &fit::signed(&[("firmware", &loaders().file)]));
    for name in ["board.dtb", "boot.scr", "script.itb", "loader.itb"] {
        desk.succeeds(&format!("inspect {name}"));
        desk.image(&format!("--bare --kernel {name}"));
        desk.fails("inspect nand.img", "kernel: it holds no kernel that can be booted");
    }
    assert_eq!(desk.inspect("board.dtb")["format"], "device tree");
}

#[test]
fn the_loaders_elf_file_is_drawn_and_gives_the_same_image_as_its_flat_file() {
    let (desk, loader) = (Desk::new(), &loaders().small);
    desk.put("loader.elf", &loader.elf);
    desk.put("loader.bin", &loader.flat);
    let report = desk.inspect("loader.elf");
    let section = |name| report["sections"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    for name in [".stage", ".text", ".rodata"] {
        let symbol = |end| json!(loader.symbol(&format!("__{}_{end}", &name[1..])).unwrap());
        assert_eq!(
            (&section(name)["load_address"], &section(name)["run_address"]),
            (&symbol("load"), &symbol("start"))
        );
    }
    assert_eq!(
        (&report["sound"], &report["runtime"]["image_bytes"]),
        (&json!(true), &json!(loader.flat.len()))
    );
    assert!(desk.succeeds("inspect loader.elf").contains("----->"));
    assert_eq!(desk.inspect("loader.bin")["length"], loader.flat.len());
    assert_eq!(desk.image("--loader loader.elf"), desk.image("--loader loader.bin"));
}

#[test]
fn an_instruction_that_the_core_lacks_and_an_overridden_hook_are_shown() {
    const BLX_R0: [u8; 2] = 0x4780_u16.to_le_bytes();
    let (desk, loader) = (Desk::new(), &loaders().small);
    let main = loader.symbol("stepstone_main").unwrap() & !1;
    let code = &loader.flat[(main - loader.symbol("__image_start").unwrap()) as usize..][..64];
    let mut elf = loader.elf.clone();
    let at = elf.windows(code.len()).position(|bytes| bytes == code).unwrap();
    elf[at..][..2].copy_from_slice(&BLX_R0);
    desk.put("newer.elf", &elf);
    let report = desk.inspect("newer.elf");
    assert_eq!(report["newer_than_armv4t"][0]["address"], main);
    assert!(report["runtime"]["overridden"].as_array().unwrap().contains(&json!("TIMER0")));
    desk.fails("inspect newer.elf", &format!("4780 at {main:#x} <stepstone_main>"));
}

#[test]
fn no_damaged_file_makes_inspect_crash() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(4));
    let program = stepstone_build::example("hello").unwrap();
    let packed =
        stepstone_image::pack_kernel_with(&fs::read(desk.path("Image")).unwrap(), Some(b"initrd")).unwrap();
    for sample in [program.elf, program.flat, packed, fs::read(desk.path("zImage")).unwrap()] {
        for round in 0..20 {
            let mut file =
                sample[..if round % 4 == 0 { random.usize(1..200) } else { sample.len() }].to_vec();
            for _ in 0..4 {
                let near_an_end = random.usize(..file.len().min(600));
                let at = if random.bool() { near_an_end } else { file.len() - 1 - near_an_end };
                file[at] = random.choice([0, 0x7F, 0xFF]).unwrap();
            }
            desk.put("damaged", &file);
            let output = desk.run("inspect damaged");
            assert!(
                matches!(output.status.code(), Some(0 | 1)),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}

#[test]
fn a_splash_needs_a_panel_that_it_fits_and_moves_neither_kernel_nor_root() {
    const HEADER: &[u8] = b"BM\0\0\0\0\0\0\0\0\x1a\0\0\0\x0c\0\0\0\x40\x01\xf0\0\x01\0\x18\0";
    let desk = Desk::new();
    desk.put("logo.bmp", &[HEADER, &noise(320 * 240 * 3)].concat());
    let build = |options: &str| {
        format!("image --chip k9f1208 --kernel zImage --root root.jffs2 -f -o nand.img{options}")
    };
    desk.fails(&build(" --splash logo.bmp"), "first set panel to the LCD's name, one of: n35 t35");
    desk.fails(&build(" --splash logo.bmp --set panel=t36"), "panel must be one of: n35 t35");
    desk.fails(
        &build(" --splash logo.bmp --set panel=t35"),
        "is 320x240, and the panel t35 is 240x320; turn it",
    );
    desk.fails(&build(" --splash initrd --set panel=w35"), "not a BMP file");
    let [plain, with_splash] = ["", " --splash logo.bmp --set panel=W35"].map(|options| {
        desk.succeeds(&build(options));
        NandImage::open(&desk.path("nand.img")).unwrap()
    });
    let mut system = plain.pages().filter(|(page, _)| page.0 >= 0x6_0000 / 512);
    assert!(system.all(|(page, bytes)| with_splash.page(page) == bytes));
    assert!(with_splash.pages().count() > plain.pages().count() + 300);
    desk.succeeds(&build(" --ab --splash logo.bmp --set panel=w35"));
}

#[test]
fn a_bare_program_is_taken_for_what_it_is() {
    let desk = Desk::new();
    desk.put("loop.bin", &0xEAFF_FFFE_u32.to_le_bytes());
    desk.put(
        "led.bin",
        &[0xE59F_0008_u32, 0xE3A0_1B01, 0xE580_1000, 0xEAFF_FFFE, 0x5600_0010].map(u32::to_le_bytes).concat(),
    );
    for name in ["loop.bin", "led.bin"] {
        assert!(desk.succeeds(&format!("inspect {name}")).starts_with("bare ARM code"));
    }
    desk.put("far.bin", &0xEA00_1000_u32.to_le_bytes());
    desk.fails("inspect far.bin", "not sound");
}
