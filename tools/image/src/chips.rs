//! The chips that the loader knows, by name and by the size of their image files.

use crate::Error;
use stepstone_nand::Geometry;

/// Each chip's name, as `--chip` takes it.
pub const CHIPS: [(&str, Geometry); 5] = [
    ("k9f1208", Geometry::K9F1208),
    ("k9f1g08", Geometry::K9F1G08),
    ("k9f2g08", Geometry::K9F2G08),
    ("k9f4g08", Geometry::K9F4G08),
    ("k9k8g08", Geometry::K9K8G08),
];

/// The name of the chip with this geometry.
pub fn chip_name(geometry: Geometry) -> Option<&'static str> {
    CHIPS.iter().find(|(_, known)| *known == geometry).map(|(name, _)| *name)
}

/// The size of a chip's image file.
pub fn file_size(geometry: Geometry) -> u64 {
    u64::from(geometry.pages()) * (geometry.page_size() + geometry.spare_size()) as u64
}

/// The chip whose image file has this size.
pub fn geometry_of_file(size: u64) -> Result<Geometry, Error> {
    let mut geometries = CHIPS.iter().map(|(_, geometry)| *geometry);
    geometries.find(|&geometry| file_size(geometry) == size).ok_or(Error::UnknownSize(size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_of_any_chip_that_the_loader_knows_can_be_opened_again() {
        for geometry in (0..=u8::MAX).filter_map(|device| Geometry::from_id([0xEC, device, 0, 0x15])) {
            assert_eq!(geometry_of_file(file_size(geometry)).unwrap(), geometry);
        }
    }
}
