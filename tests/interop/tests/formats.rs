//! Our settings against Debian's `fw_printenv`, `fw_setenv` and `mkenvimage`, and our kernels against `mkimage` and `lz4`.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use stepstone_formats::image::uimage;
use stepstone_image::{Builder, NandImage, pack_kernel_with};
use stepstone_interop::{program, run};
use stepstone_io::source::Source;
use stepstone_io::text::Shown;
use stepstone_nand::ecc::Order;
use stepstone_nand::{Chip, Geometry, Method, Reader, Writer};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::{self, FwEnvConfig, SIZE, Settings};

/// What Linux shows of a chip: a file for each copy's partition, found by our own `fw_env.config`.
struct Devices {
    directory: tempfile::TempDir,
    /// Each copy's file, its offset there, and its place on the chip.
    copies: Vec<(PathBuf, usize, Range<u32>)>,
}

impl Devices {
    fn of(chip: &mut NandImage) -> Self {
        let (directory, settings) = (tempfile::tempdir().unwrap(), load(chip));
        let table = Table::of(&settings, chip.geometry()).unwrap();
        let config = Shown(FwEnvConfig(&table)).to_string();
        let mut copies = Vec::new();
        for line in config.lines().filter_map(|line| line.strip_prefix("/dev/mtd")) {
            let fields: Vec<_> = line.split(' ').collect();
            let area = table.partitions()[fields[0].parse::<usize>().unwrap()].area;
            let offset = u32::from_str_radix(&fields[1][2..], 16).unwrap();
            let mut bytes = vec![0; area.size() as usize];
            for (start, block) in area.range().step_by(SIZE).zip(bytes.chunks_mut(SIZE)) {
                Reader::new(chip, start..area.end).read(block).unwrap();
            }
            let path = directory.path().join(format!("mtd{}", fields[0]));
            fs::write(&path, bytes).unwrap();
            copies.push((path, offset as usize, area.start + offset..area.end));
        }
        let config = config.replace("/dev", directory.path().to_str().unwrap());
        fs::write(directory.path().join("fw_env.config"), config).unwrap();
        Self { directory, copies }
    }

    fn call(&self, tool: &str, arguments: &[&str]) -> String {
        run(program(tool).arg("-c").arg(self.directory.path().join("fw_env.config")).args(arguments))
    }

    fn write_back(&self, chip: &mut NandImage, order: Order) {
        for (path, offset, place) in &self.copies {
            write(chip, place.clone(), &fs::read(path).unwrap()[*offset..][..SIZE], order);
        }
    }
}

fn write(chip: &mut NandImage, place: Range<u32>, copy: &[u8], order: Order) {
    let mut writer =
        Writer::new(chip, place, SIZE as u32, Method { order, erase: true, yaffs2: false }).unwrap();
    writer.write(chip, copy, &mut |_| true).unwrap();
}

fn load(chip: &mut NandImage) -> Settings {
    let mut settings = Settings::new();
    settings::load(chip, &mut settings);
    settings
}

#[test]
fn fw_printenv_reads_what_we_wrote_and_we_read_what_fw_setenv_wrote() {
    let tutorial = "mtdparts=mini2440-nand:256k@0(u-boot),128k(env),5m(kernel),-(root)";
    for geometry in [Geometry::K9F1208, Geometry::K9F1G08] {
        for (order, mtdparts) in [(Order::Soft, ""), (Order::Hard, ""), (Order::Hard, tutorial)] {
            let mut builder = Builder::new(geometry);
            builder.set("nand_ecc", order.name()).unwrap().set("mtdparts", mtdparts).unwrap();
            let mut chip = builder.set("long", &"a=b c".repeat(1000)).unwrap().finish().unwrap();
            // Enough turns for the serial number to wrap, with each side writing each copy.
            for turn in 0..if mtdparts.is_empty() { 3 } else { 80 } {
                let mut ours = load(&mut chip);
                ours.set_decimal("board", turn).unwrap();
                settings::save(&mut chip, &ours).unwrap();
                let devices = Devices::of(&mut chip);
                let wanted: String = ours.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
                assert_eq!(devices.call("fw_printenv", &[]), wanted);

                for value in &["first", "second"][..1 + turn as usize % 2] {
                    devices.call("fw_setenv", &["linux", &format!("{value} {turn}")]);
                    devices.write_back(&mut chip, order);
                    ours.set("linux", &format!("{value} {turn}")).unwrap();
                    assert!(load(&mut chip).iter().eq(ours.iter()), "turn {turn}");
                }
            }
        }
    }
}

#[test]
fn we_read_what_mkenvimage_made() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("text"), "z=last\nbootdelay=5\n").unwrap();
    run(program("mkenvimage").args(["-r", "-s", "0x4000", "-o", "env", "text"]).current_dir(&directory));
    let mut chip = NandImage::new(Geometry::K9F1G08);
    write(&mut chip, 0x4_0000..0x6_0000, &fs::read(directory.path().join("env")).unwrap(), Order::Soft);
    assert!(load(&mut chip).iter().eq([("z", "last"), ("bootdelay", "5")]));
}

#[test]
fn mkimage_and_lz4_take_our_packed_kernel_apart() {
    let directory = tempfile::tempdir().unwrap();
    let text: String = (0..900_000).map(|number| format!("{number} ")).collect();
    let kernel = [&0xEE10_9F10_u32.to_le_bytes()[..], text.as_bytes()].concat();
    let packed = pack_kernel_with(&kernel, Some(b"an initrd")).unwrap();
    assert!(uimage::check(&packed).is_ok());
    fs::write(directory.path().join("uImage"), packed).unwrap();
    let call = |name, arguments: &str| run(program(name).args(arguments.split(' ')).current_dir(&directory));
    assert!(call("mkimage", "-l uImage").contains("ARM Linux Multi-File Image (lz4 compressed)"));
    call("dumpimage", "-T multi -p 0 -o Image.lz4 uImage");
    call("dumpimage", "-T multi -p 1 -o initrd uImage");
    call("lz4", "-d Image.lz4 Image");
    assert!(fs::read(directory.path().join("Image")).unwrap() == kernel);
    assert_eq!(fs::read(directory.path().join("initrd")).unwrap(), b"an initrd");
}
