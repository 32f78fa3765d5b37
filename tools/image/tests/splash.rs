//! A splash in a chip in memory.

use stepstone_formats::image::uimage::Header;
use stepstone_image::{Builder, CHIPS, NandImage};
use stepstone_nand::{Chip, Geometry};
use stepstone_picture::{Bmp, Canvas, Panel};
use stepstone_splash::{Error, Install, Stored, WORK_SIZE, draw};
use stepstone_storage::partitions::Table;
use stepstone_storage::settings::Settings;

/// Where the borrowed loader slots start in the factory's layout.
const LOADER_SLOTS: u32 = 0x46_0000;

struct Board {
    chip: NandImage,
    settings: Settings,
}

impl Board {
    fn new(geometry: Geometry, panel: &str, prepare: impl FnOnce(&mut Builder)) -> Self {
        let (mut builder, mut settings) = (Builder::new(geometry), Settings::new());
        prepare(builder.set("panel", panel).unwrap());
        let mut chip = builder.finish().unwrap();
        stepstone_storage::settings::load(&mut chip, &mut settings);
        Self { chip, settings }
    }

    fn install(&mut self, file: &[u8]) -> Result<u32, Error> {
        let mut work = vec![0; WORK_SIZE];
        let install = Install::check(&mut self.chip, &self.settings, file, &mut work)?;
        Ok(install.write(&mut self.chip, &mut |_| true)?.start)
    }

    fn shown(&mut self) -> Result<Vec<u16>, Error> {
        let (panel, mut work) = (stepstone_splash::panel(&self.settings)?, vec![0; WORK_SIZE]);
        let table = Table::of(&self.settings, self.chip.geometry()).unwrap();
        let picture =
            Stored::find(&mut self.chip, &table).ok_or(Error::Missing)?.read(&mut self.chip, &mut work)?;
        let mut pixels = vec![1; panel.pixels()];
        draw(&picture, &mut Canvas { pixels: &mut pixels, width: panel.size()[0] });
        Ok(pixels)
    }
}

/// Pixels that no packer can shrink, and their file.
fn noise([width, height]: [usize; 2]) -> (Vec<u16>, Vec<u8>) {
    let mut random = fastrand::Rng::with_seed(width as u64);
    let pixels: Vec<_> = (0..width.next_multiple_of(2) * height).map(|_| random.u16(..)).collect();
    let file =
        Bmp::native_header([width, height]).into_iter().chain(pixels.iter().flat_map(|it| it.to_le_bytes()));
    (pixels.clone(), file.collect())
}

fn kernel(length: usize) -> Vec<u8> {
    let payload = vec![0; length];
    [&Header::for_kernel("Linux", &payload).to_bytes(), &payload[..]].concat()
}

#[test]
fn a_photograph_fills_the_largest_lcd_on_every_chip_around_a_bad_block() {
    let (pixels, file) = noise([800, 480]);
    for (name, geometry) in CHIPS {
        let bad = geometry.block_at(LOADER_SLOTS).0 - 2;
        let mut board = Board::new(geometry, "A70", |builder| _ = builder.bad_block(bad).unwrap());
        assert_eq!(board.shown(), Err(Error::Missing));
        board.install(&file).unwrap();
        assert!(board.shown().unwrap() == pixels, "{name}");
    }
}

#[test]
fn a_small_picture_replaces_a_large_one_and_back_and_is_centred_on_its_corners_colour() {
    let ((large, large_file), (small, small_file)) = (noise([240, 320]), noise([3, 2]));
    for geometry in [Geometry::K9F1G08, Geometry::K9F1208] {
        let mut board = Board::new(geometry, "t35", |_| ());
        board.install(&large_file).unwrap();
        assert_eq!(board.install(&small_file), Ok(LOADER_SLOTS - 2 * geometry.block_size()));
        let mut expected = vec![small[0]; 240 * 320];
        expected[159 * 240 + 118..][..3].copy_from_slice(&small[..3]);
        expected[160 * 240 + 118..][..3].copy_from_slice(&small[4..7]);
        assert!(board.shown().unwrap() == expected);
        board.install(&large_file).unwrap();
        assert!(board.shown().unwrap() == large);
    }
}

#[test]
fn one_flipped_bit_is_harmless_and_two_are_reported() {
    let (pixels, file) = noise([240, 320]);
    let mut board = Board::new(Geometry::K9F1G08, "t35", |_| ());
    let start = board.install(&file).unwrap();
    [start + 33, start + 9000].into_iter().for_each(|offset| board.chip.flip_bit(offset, 1));
    assert!(board.shown().unwrap() == pixels);
    board.chip.flip_bit(start + 9001, 2);
    assert_eq!(board.shown(), Err(Error::Damaged));
}

#[test]
fn a_picture_that_does_not_suit_the_panel_is_refused() {
    let mut board = Board::new(Geometry::K9F1G08, "t35", |_| ());
    assert_eq!(board.install(&noise([320, 240]).1), Err(Error::TooLarge([320, 240], &Panel::T35)));
    board.settings.remove("panel");
    assert_eq!(board.install(&noise([2, 2]).1), Err(Error::NoPanel));
}

#[test]
fn it_takes_no_room_that_a_kernel_or_an_update_needs() {
    let (pixels, file) = noise([240, 320]);
    let with_kernel = |length| {
        Board::new(Geometry::K9F1G08, "t35", |builder| {
            _ = builder.install("kernel", &kernel(length)).unwrap()
        })
    };
    assert!(with_kernel(3_600_000).install(&file).is_ok());
    assert_eq!(with_kernel(3_700_000).install(&file), Err(Error::NoRoom("the kernel needs it")));

    let mut board = Board::new(Geometry::K9F1G08, "t35", |builder| _ = builder.two_slots().unwrap());
    assert!(board.install(&file).unwrap() > 120 << 20, "two slots come with a partition for it");
    assert!(board.shown().unwrap() == pixels);
    let without = board.settings.get("mtdparts").unwrap().replace("(splash)", "(data)");
    board.settings.set("mtdparts", &without).unwrap();
    assert!(matches!(board.install(&file), Err(Error::NoRoom(_))));
}
