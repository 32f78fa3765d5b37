//! Values of `mtdparts`: what is accepted is whole blocks of the chip, shared with nothing.

#![no_main]

use stepstone_nand::Geometry;
use stepstone_storage::partitions::Table;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for geometry in [Geometry::K9F1208, Geometry::K9K8G08] {
        for value in [text, &format!("mtdparts=nand:{text}"), &format!("nand:256k(loader),128k(env),{text}")]
        {
            let Ok(table) = Table::parse(value, geometry) else { continue };
            for (index, partition) in table.partitions().iter().enumerate() {
                let area = partition.area;
                assert!(area.start < area.end && area.end <= geometry.size());
                assert!((area.start | area.end).is_multiple_of(geometry.block_size()));
                let mut earlier = table.partitions()[..index].iter().map(|earlier| earlier.area);
                assert!(earlier.all(|other| other.end <= area.start || area.end <= other.start));
                table.find(partition.name).ok();
            }
        }
    }
});
