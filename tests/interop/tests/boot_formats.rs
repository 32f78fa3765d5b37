//! The loader boots what mkimage, lz4, gzip, dtc and gcc make.

use std::fs;
use stepstone_board_tests::kernels::{self, noise};
use stepstone_board_tests::{LOAD_ADDRESS, Setup};
use stepstone_formats::image::uimage::Header;
use stepstone_interop::{Mame, linux, program, run};
use tempfile::TempDir;

const KERNEL: &str = "-A arm -O linux -T kernel -a 30008000 -e 30008000";

/// A folder in which outside programs run.
struct Workshop(TempDir);

impl Workshop {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Self(folder)
    }

    /// Runs a command whose words are separated by spaces.
    fn run(&self, line: &str) -> String {
        let mut words = line.split(' ');
        run(program(words.next().unwrap()).args(words).current_dir(&self.0).env("SOURCE_DATE_EPOCH", "0"))
    }

    /// Runs a command that writes the file `out`, and returns that file.
    fn make(&self, line: &str) -> Vec<u8> {
        self.run(line);
        self.read("out")
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}

fn packable_kernel() -> Vec<u8> {
    [kernels::raw_image(3001), noise(777).repeat(300)].concat()
}

#[test]
fn our_uimages_are_byte_for_byte_mkimages() {
    let shop = Workshop::with(&[("a", &noise(1001)), ("b", &noise(302)), ("c", &noise(55))]);
    assert_eq!(
        shop.make(&format!("mkimage {KERNEL} -C none -n probe -d a out")),
        kernels::uimage(&noise(1001))
    );
    let theirs = shop.make(&format!("mkimage {KERNEL} -T multi -C none -n probe -d a:b:c out"));
    assert_eq!(theirs, kernels::multi(&[&noise(1001), &noise(302), &noise(55)]));
    assert_eq!(Header::parse(&theirs).unwrap().name(), "probe");
}

#[test]
fn plain_gzip_and_lz4_images_boot_from_flash_and_ram_alone_or_with_an_initrd() {
    let (kernel, initrd) = (packable_kernel(), noise(4003));
    let shop = Workshop::with(&[("Image", &kernel), ("initrd", &initrd)]);
    shop.run("gzip -9k Image");
    shop.run("lz4 -9 Image Image.lz4");
    shop.run("lz4 -l Image Image.legacy");
    for (compression, file) in
        [("none", "Image"), ("gzip", "Image.gz"), ("lz4", "Image.lz4"), ("lz4", "Image.legacy")]
    {
        for (kind, more) in [("kernel", ""), ("multi", ":initrd")] {
            let image =
                shop.make(&format!("mkimage {KERNEL} -T {kind} -C {compression} -d {file}{more} out"));
            let mut board = Setup::default().install("kernel", &image).prompt();
            board.put(0x3000_8000, &image);
            for entry in [board.clone().boot("boot"), board.boot("bootm 30008000")] {
                assert!(entry.address == 0x3000_8000 && entry.runs(&kernel), "{file}{more}");
                assert_eq!(entry.initrd().map(|(_, bytes)| bytes), (kind == "multi").then(|| initrd.clone()));
            }
        }
    }
}

#[test]
fn foreign_images_are_refused_by_name() {
    let shop = Workshop::with(&[("Image", &packable_kernel())]);
    let mut board = Setup::default().prompt();
    for (options, reason) in [
        ("-C none -A mips", "not for this processor"),
        ("-C lzma", "use none, gzip or lz4"),
        ("-C none -T filesystem", "wrong type"),
        ("-C gzip", "use mkimage -C none"),
        ("-C none -e 30108000", "entry 30108000"),
    ] {
        board.download(&shop.make(&format!("mkimage {KERNEL} {options} -d Image out")));
        board.refuses("bootm", reason);
    }
}

const BARE_TREE: &str = r#"/dts-v1/; /memreserve/ 0x33000000 0x1000;
    / { #address-cells = <1>; #size-cells = <1>; model = "bare"; soc { chosen { reg = <7>; }; }; };"#;
const FULL_TREE: &str = r#"/dts-v1/; /memreserve/ 0x33000000 0x1000;
    / { #address-cells = <2>; #size-cells = <1>; model = "full"; soc { chosen { reg = <7>; }; };
        chosen { bootargs = "old"; linux,initrd-start = <1>; stdout-path = "serial0"; };
        memory@30000000 { device_type = "memory"; reg = <0 0x30000000 0x100>; }; };"#;

#[test]
fn a_device_tree_is_filled_in_and_survives_the_unpacking_kernel() {
    let (kernel, initrd) = (kernels::unpacking_zimage(5000, 16 << 20), noise(4003));
    for (source, memory, reg) in
        [(BARE_TREE, "/memory", "30000000 4000000"), (FULL_TREE, "/memory@30000000", "0 30000000 4000000")]
    {
        let shop =
            Workshop::with(&[("tree.dts", source.as_bytes()), ("zImage", &kernel), ("initrd", &initrd)]);
        shop.run("dtc -q -O dtb -o tree tree.dts");
        let multi = shop.make(&format!("mkimage {KERNEL} -T multi -C none -d zImage:initrd:tree out"));
        let mut board =
            Setup::default().set("bootargs", "console=ttySAC0").install("kernel", &multi).prompt();
        board.put(LOAD_ADDRESS, &kernel);
        board.put(0x3080_0000, &shop.make("mkimage -A arm -T ramdisk -C gzip -d initrd out"));
        board.put(0x3040_0000, &shop.read("tree"));
        board.refuses("bootm 32000000 - 32000000", "device tree is damaged");

        for entry in [board.clone().boot("boot"), board.boot("bootm 32000000 30800000 30400000")] {
            let shop = Workshop::with(&[("given", &entry.device_tree().unwrap())]);
            let get = |what: &str| shop.run(&format!("fdtget {what}")).trim().to_owned();
            let address = |name| u32::from_str_radix(&get(&format!("-tx given /chosen {name}")), 16).unwrap();
            let (start, end) = (address("linux,initrd-start"), address("linux,initrd-end"));
            assert_eq!(entry.memory(start, (end - start) as usize), initrd);
            assert!(get("given /chosen bootargs").starts_with("console=ttySAC0 mtdparts="));
            assert_eq!(get(&format!("-tx given {memory} reg")), reg);
            assert_eq!(get(&format!("given {memory} device_type")), "memory");
            // dtc refuses a tree with a property twice, and shows that the rest is as it was.
            let text = shop.run("dtc -q -I dtb -O dts given");
            assert!(
                text.contains("/memreserve/")
                    && text.contains("reg = <0x07>")
                    && entry.registers[2].is_multiple_of(8)
            );
            assert_eq!(text.contains("serial0"), source == FULL_TREE);
        }
    }
}

/// Right only if .data was loaded, .bss zeroed, pointers relocated and arguments passed.
const C_PROGRAM: &str = "
    static int zeroed[64], forty = 40;
    static int two(void) { return 2; }
    int *volatile data = &forty, *volatile bss = zeroed;
    int (*volatile code)(void) = two;
    int _start(int argc, char **argv) {
        int sum = *data + code();
        for (int i = 0; i < 64; i++) sum += bss[i]++;
        return sum << 16 | argc << 8 | argv[argc - 1][0] | (argv[argc] != 0);
    }";

#[test]
fn gccs_programs_run_at_their_own_address_or_wherever_they_are_loaded() {
    let shop = Workshop::with(&[("main.c", C_PROGRAM.as_bytes())]);
    let mut board = Setup::default().prompt();
    for link in ["-Wl,-Ttext=0x30008000", "-fpie -pie -Wl,--no-dynamic-linker"] {
        for state in ["-marm", "-mthumb"] {
            let elf = shop
                .make(&format!("arm-none-eabi-gcc -mcpu=arm920t -O1 -nostdlib {state} {link} main.c -o out"));
            for address in [0x3000_8000, 0x3123_4000, 0x3123_4000] {
                board.put(address, &elf);
                let output = board.command(&format!("bootelf {address:x} first Last"));
                assert!(output.ends_with("returned 0x2a034c\n"), "{link} {state} at {address:x}: {output}");
            }
        }
    }
    board.download(&fs::read(std::env::current_exe().unwrap()).unwrap()[..4096]);
    board.refuses("bootelf", "not for this processor");
}

#[test]
fn real_linux_starts_as_a_raw_image_and_packed_by_gzip() {
    let image = fs::read(linux::image()).unwrap();
    let shop = Workshop::with(&[("Image", &image)]);
    shop.run("gzip Image");
    for file in [image, shop.make(&format!("mkimage {KERNEL} -C gzip -d Image.gz out"))] {
        let mut board = Setup::default().prompt();
        board.download(&file);
        board.type_line("bootm");
        assert!(board.wait_for("available").contains("Kernel command line: noinitrd root=/dev/mtdblock3"));
    }
}

#[test]
fn on_mame_a_kernel_is_installed_and_boots_after_a_reset() {
    let shop = Workshop::with(&[]);
    let path = shop.0.path().join("nand.img");
    Setup::default().write("root", &kernels::zimage(300_000)).image().save(&path).unwrap();
    let script = Mame::new().expect("is blank").expect("stepstone> ");
    let script = script.line("nboot root; install kernel").expect("verified").expect("stepstone> ");
    script.line("reset").expect("machine 1999").expect(kernels::RUNNING).boot(&path);
}
