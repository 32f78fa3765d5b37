use super::*;
use crate::settings::FwEnvConfig;
use stepstone_io::text::Shown;

const LARGE: Geometry = Geometry::K9F1G08;
const TUTORIAL: &str = "mtdparts=mini2440-nand:256k@0(u-boot),128k(env),5m(kernel),-(root)";

#[test]
fn the_default_has_the_factorys_kernel_and_root_and_agrees_with_the_fixed_areas() {
    for geometry in [Geometry::K9F1208, LARGE, Geometry::K9F2G08, Geometry::K9K8G08] {
        let table = Table::parse(default_mtdparts(geometry), geometry).unwrap();
        let ranges: Vec<_> = table.partitions().iter().map(|partition| partition.area.range()).collect();
        let [first, second] = settings_areas(geometry);
        let factory = [0x6_0000..0x56_0000, 0x56_0000..geometry.size()];
        assert_eq!(ranges, [[loader_area(geometry), first.start..second.end], factory].concat());
    }
}

#[test]
fn the_tutorials_table_is_taken_and_its_names_mean_the_fixed_areas() {
    let table = Table::parse(TUTORIAL, LARGE).unwrap();
    let find = |name| table.find(name).map(Area::range);
    assert_eq!([find("u-boot"), find("bootloader")], [Ok(0..0x2_0000), Ok(0..0x2_0000)]);
    assert_eq!([find("u-boot_env"), find("params")], [Ok(0x2_0000..FIXED_END), Ok(0x2_0000..FIXED_END)]);
    assert_eq!(find("rootfs"), find("root"));
    assert_eq!([find("splash"), find("kernel_b")], [Err(Error::Unknown), Err(Error::Unknown)]);
    assert_eq!(
        table.kernel_argument().concat(),
        format!("{TUTORIAL};nand:256k@0(u-boot),128k(env),5m(kernel),-(root)")
    );
}

#[test]
fn other_loaders_tables_are_taken_under_their_own_names_and_numbers() {
    for (list, loader, kernel, root, number) in [
        ("256k(barebox),128k(bareboxenv),3m(kernel),-(root)", "barebox", 0x6_0000, 0x36_0000, 3),
        (
            "256k@0(bootloader),128k(device_tree),128k(params),4m(kernel),-(root)",
            "bootloader",
            0x8_0000,
            0x48_0000,
            4,
        ),
        (
            "256k@0(bios),128k(params),128k(toc),512k(eboot),1024k(logo),3m(kernel),-(root)",
            "bios",
            0x20_0000,
            0x50_0000,
            6,
        ),
        ("512k(u-boot),128k(env),128k(env2),5m(kernel),-(rootfs)", "u-boot", 0xC_0000, 0x5C_0000, 4),
        ("128k(spl),512k(u-boot),128k(env),3m(linux),-(root)", "spl", 0xC_0000, 0x3C_0000, 4),
        ("384k(mystery),2m(kernel),-(root)", "mystery", 0x6_0000, 0x26_0000, 2),
    ] {
        let value = format!("mtdparts=nand:{list}");
        let table = Table::parse(&value, LARGE).unwrap();
        let starts = ["kernel", "root"].map(|name| table.find(name).unwrap().start);
        assert_eq!(
            (starts, table.of_slot(Role::Root, Slot::A).unwrap().0),
            ([kernel, root], number),
            "{list}"
        );
        assert_eq!(table.find(loader).map(Area::range), Ok(loader_area(LARGE)), "{list}");
        assert_eq!(table.kernel_argument().concat(), value);
    }
}

#[test]
fn no_name_leads_to_flash_that_something_else_has() {
    let vivi = "nand:128k(vivi),128k(eboot),64k(param),2m(kernel),20m(root),-(boot)";
    let table = Table::parse(vivi, Geometry::K9F1208).unwrap();
    assert_eq!(table.find("eboot"), Err(Error::Covered));
    assert_eq!(table.find("param").map(Area::range), Ok(0x4_0000..0x5_0000));
    assert_eq!(table.find("boot").map(|area| area.start), Ok(0x165_0000));
    assert!(Shown(FwEnvConfig(&table)).to_string().contains("hides the copy at 0x50000"));

    let table = Table::parse("nand:256k(u-boot),128k(device_tree),128k(params),-(kernel)", LARGE).unwrap();
    assert_eq!(table.find("device_tree").map(Area::range), Ok(0x6_0000..0x8_0000));
    assert_eq!(table.find("params").map(Area::range), Ok(0x2_0000..0x6_0000));
}

#[test]
fn a_described_table_reads_back() {
    let list = [("loader", 0..0x4_0000), ("kernel", 0x20_0000..0x50_0000), ("root", 0x50_0000..LARGE.size())];
    assert_eq!(describe(&list, LARGE).unwrap(), "mtdparts=nand:256k(loader),3m@2m(kernel),-(root)");
}

#[test]
fn numbers_and_flags_read_as_in_linux() {
    let table =
        Table::parse(" nor:2m(x);nand:0x20000@0X60000(a)ro,0400000(b)lk,131072,1M@100m(c)\r\n", LARGE)
            .unwrap();
    let areas: Vec<_> =
        table.partitions().iter().map(|partition| (partition.area.start, partition.area.size())).collect();
    assert_eq!(
        areas,
        [(0x6_0000, 0x2_0000), (0x8_0000, 0x2_0000), (0xA_0000, 0x2_0000), (100 << 20, 1 << 20)]
    );
}

#[test]
fn layouts_that_overlap_or_share_a_block_are_rejected() {
    for (list, error) in [
        ("1m@1m(a),1m@0x1e0000(b)", Error::Overlap(1)),
        ("-@1m(a),1m@0x60000(b)", Error::Overlap(1)),
        ("64k@1m(a),64k(b)", Error::Unaligned(0)),
        ("128k(loader),128k(env),-(root)", Error::FixedArea(2)),
        ("256k(loader),1m(data)", Error::FixedArea(1)),
        ("256k(loader),5m(kernel)", Error::FixedArea(1)),
        ("256k(loader),128k(dtb),-(root)", Error::NoPlaceForTree(1)),
        ("1m@1m(root),1m(rootfs)", Error::SameName(1)),
        ("128m@1m(a)", Error::OffChip(0)),
        ("99999999999g@1m(a)", Error::OffChip(0)),
        ("0@1m(a)", Error::OffChip(0)),
        ("1m@1m(a),", Error::Syntax(1)),
        ("1m@1m(a b)", Error::SpaceInName(0)),
        ("1m@1m(a", Error::Syntax(0)),
        (&format!("1m@1m{}", ",1m".repeat(MOST)), Error::TooMany),
    ] {
        assert_eq!(Table::parse(&format!("nand:{list}"), LARGE).err(), Some(error), "{list}");
    }
}

#[test]
fn fw_env_config_follows_the_partitions_that_linux_sees() {
    let config = |value, geometry| {
        let text = Shown(FwEnvConfig(&Table::parse(value, geometry).unwrap())).to_string();
        text.lines().skip(1).map(str::to_owned).collect::<Vec<_>>()
    };
    let small = Geometry::K9F1208;
    assert_eq!(
        config(default_mtdparts(LARGE), LARGE),
        ["/dev/mtd1 0x0 0x4000 0x20000 1", "/dev/mtd1 0x20000 0x4000 0x20000 1"]
    );
    assert_eq!(
        config(TUTORIAL, LARGE),
        ["/dev/mtd0 0x20000 0x4000 0x20000 1", "/dev/mtd1 0x0 0x4000 0x20000 1"]
    );
    assert_eq!(
        config(TUTORIAL, small),
        ["/dev/mtd1 0x0 0x4000 0x4000 4", "/dev/mtd1 0x10000 0x4000 0x4000 4"]
    );
}

#[test]
fn whatever_is_accepted_lies_on_the_chip_without_overlaps() {
    let pieces = [
        "128k", "1m", "0x", "07", "4g", "-", "@", "@1m", ",", ",", "(kernel)", "(é)", "(", ")", "ro", ";",
        ":", "é",
    ];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(27), 0);
    for _ in 0..50_000 {
        let tail: String = (0..random.usize(..7)).map(|_| random.choice(pieces).unwrap()).collect();
        let value = format!("{}{tail}", random.choice(["", "nand:", "nand:1m@2m,"]).unwrap());
        let Ok(table) = Table::parse(&value, LARGE) else { continue };
        let mut areas: Vec<_> = table.partitions().iter().map(|partition| partition.area).collect();
        areas.sort_by_key(|area| area.start);
        assert!(areas.is_sorted_by(|a, b| a.end <= b.start), "{value}");
        assert!(areas.iter().all(|area| area.end <= LARGE.size()), "{value}");
        assert!(areas.iter().all(|area| area.start >= FIXED_END || area.end <= FIXED_END), "{value}");
        accepted += 1;
    }
    assert!(accepted > 100);
}
