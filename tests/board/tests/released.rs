//! Boards that release 0.1.0 set up, from flash that it really wrote.
//!
//! `released/stepstone-0.1.0.bin` is that release's loader. Each `.gz` file holds the pages beyond the loader that are
//! not erased, each as its number in four little-endian bytes, its data and its spare bytes. They are from that release's
//! `stepstone image --kernel K --root R --set colour=green`, with `--ab` for two slots. For a trial, its loader then
//! installed a second kernel and root and booted them once. The kernels are probes that end in their name.

use std::io::Read;
use stepstone_board_tests::{Board, Cable, Entry, Setup, loader, small_loader};
use stepstone_remote::{Link, Options};
use stepstone_sim::NandPart;

const RELEASE: &[u8] = include_bytes!("../released/stepstone-0.1.0.bin");
const PAGE_SIZES: [NandPart; 2] = [NandPart::K9F1208, NandPart::K9F1G08];

/// A stored board, and what its next boot must be.
struct Case {
    name: &'static str,
    kernel: (&'static str, usize),
    argument: &'static str,
}

const CASES: [Case; 4] = [
    Case { name: "one-slot", kernel: ("old", 40_000), argument: "root=/dev/mtdblock3 " },
    Case { name: "two-slots", kernel: ("old", 40_000), argument: "rauc.slot=A" },
    Case { name: "trial", kernel: ("new", 50_000), argument: "root=/dev/mtdblock5 " },
    Case { name: "5-mib-kernel", kernel: ("big", (5 << 20) - 64), argument: "root=/dev/mtdblock3 " },
];

impl Case {
    fn board(&self, part: NandPart) -> Board {
        let chip = part.to_string().to_lowercase();
        let path = format!("{}/released/{chip}-{}.gz", env!("CARGO_MANIFEST_DIR"), self.name);
        let mut pages = Vec::new();
        flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_end(&mut pages).unwrap();
        let mut board = Setup::new(part).program(RELEASE).start();
        for record in pages.chunks(4 + part.raw_page_size()) {
            let (number, raw) = record.split_first_chunk().unwrap();
            board.nand_mut().set_page(u32::from_le_bytes(*number), raw);
        }
        board
    }

    #[track_caller]
    fn boots(&self, board: &mut Board) -> Entry {
        board.power_cycle();
        let entry = board.entry();
        let (end, length) = (format!("end of kernel {}", self.kernel.0), self.kernel.1);
        assert_eq!(entry.memory(entry.address + (length - end.len()) as u32, end.len()), end.as_bytes());
        assert!(entry.command_line().contains(self.argument), "{}", entry.command_line());
        entry
    }
}

/// The blocks that held something before, beyond the loader's and the settings', and differ now.
fn lost(board: &Board, before: &Board) -> Vec<u32> {
    let part = board.nand().part();
    let held_data = |&block: &u32| {
        let page = block * part.pages_per_block();
        page as usize * part.page_size() >= 0x6_0000
            && before.nand().page(page).iter().any(|&byte| byte != 0xFF)
    };
    board.nand().blocks_differing_from(before.nand()).into_iter().filter(held_data).collect()
}

#[test]
fn the_releases_own_install_of_either_new_file_leaves_a_board_that_boots_with_all_it_had() {
    for part in PAGE_SIZES {
        for case in &CASES {
            let mut before = case.board(part);
            before.stop_at_prompt();
            for file in [small_loader(), loader()] {
                let mut board = before.clone();
                board.download(file);
                board.confirm("install loader");
                let log = case.boots(&mut board).log;
                assert!(log.contains(" small, started from NAND") && log.contains("No full loader"), "{log}");
                assert_eq!(log.contains("trial 2 of 3"), case.name == "trial", "{log}");
                board.restart();
                assert_eq!(board.command("printenv colour"), "colour=green\n");
                assert_eq!(lost(&board, &before), [0_u32; 0]);
            }
        }
    }
}

#[test]
fn flash_loader_brings_such_a_board_all_the_way_to_the_full_loader() {
    let (options, mut ignore) = (Options { loader: Some(loader()), ..Options::default() }, |_| {});
    let mut before = CASES[2].board(NandPart::K9F1G08);
    before.stop_at_prompt();
    let mut board = before.clone();
    let mut cable = Cable::new(&mut board);
    Link::connect(&mut cable, options, &mut ignore).unwrap().flash(&[("loader", loader())]).unwrap();
    assert!(CASES[2].boots(&mut board).log.contains("trial 2 of 3"));
    assert!(board.restart().contains("full, from loader slot"));
    assert_eq!(lost(&board, &before), [0_u32; 0]);
}

#[test]
fn the_full_loader_installs_itself_on_each_such_board_unless_the_kernel_has_the_room() {
    for part in PAGE_SIZES {
        for case in &CASES {
            let mut before = case.board(part);
            before.stop_at_prompt();
            let mut board = before.clone();
            board.download(loader());
            board.type_line("go 32000000");
            board.stop_at_prompt();
            let output = board.confirm("install loader");
            let has_room = case.name != "5-mib-kernel";
            assert_eq!(output.contains("the kernel fills its partition"), !has_room, "{output}");
            case.boots(&mut board);
            assert_eq!(board.restart().contains("full, from loader slot"), has_room);
            assert_eq!(lost(&board, &before), [0_u32; 0]);
        }
    }
}
