//! Saved settings whose CRC is right, as any program may have written them, and changes to them.

#![no_main]

use stepstone_fast::crc::crc32;
use stepstone_io::text::Shown;
use stepstone_nand::{Block, Chip, Error, Geometry, Page, PageBuffer};
use stepstone_storage::partitions::{Table, settings_areas};
use stepstone_storage::settings::{self, Settings};
use stepstone_storage::slots::{Slot, Status};

const GEOMETRY: Geometry = Geometry::K9F1G08;

/// A read-only chip that is blank but for the first copy of the settings.
struct Flash {
    copy: Vec<u8>,
    page: Page,
}

impl Chip for Flash {
    fn geometry(&self) -> Geometry {
        GEOMETRY
    }

    fn start_read(&mut self, page: Page) -> Result<(), Error> {
        self.page = page;
        Ok(())
    }

    fn finish_read(&mut self, buffer: &mut PageBuffer) -> Result<(), Error> {
        *buffer = PageBuffer::erased();
        let offset = GEOMETRY.page_offset(self.page).wrapping_sub(settings_areas(GEOMETRY)[0].start) as usize;
        if let Some(bytes) = self.copy.get(offset..offset + GEOMETRY.page_size()) {
            buffer.data_mut(GEOMETRY).copy_from_slice(bytes);
        }
        Ok(())
    }

    fn read_marker(&mut self, _: Page) -> Result<u8, Error> {
        Ok(0xff)
    }

    fn program(&mut self, _: Page, _: &PageBuffer) -> Result<(), Error> {
        panic!("loading the settings wrote to flash")
    }

    fn erase(&mut self, _: Block) -> Result<(), Error> {
        panic!("loading the settings erased flash")
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(&str, &str)>, &[u8])| {
    let (padding, changes, variables) = input;
    let mut variables = variables.to_vec();
    variables.resize(settings::SIZE - 5, padding);
    let copy = [&crc32(&variables).to_le_bytes()[..], &[1], &variables].concat();
    let mut settings = Settings::new();
    settings::load(&mut Flash { copy, page: Page(0) }, &mut settings);

    assert!(settings.iter().count() <= settings.used());
    _ = (
        settings.check(GEOMETRY),
        Table::of(&settings, GEOMETRY),
        Shown(Status::of(&settings, Slot::idle(&settings))).to_string(),
    );
    for (name, value) in changes {
        if settings.set(name, value).is_ok() {
            assert_eq!(settings.get(name), Some(value).filter(|value| !value.is_empty()));
        }
        assert!(settings.used() <= settings::CAPACITY);
    }
});
