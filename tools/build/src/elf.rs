//! From a linked program to the bytes that go into flash.

use crate::Error;
use lz4::block::CompressionMode::HIGHCOMPRESSION;
use lzma_rust2::filter::bcj::BcjWriter;
use lzma_rust2::{LzmaOptions, LzmaWriter};
use object::elf::SHF_ALLOC;
use object::read::elf::{ElfFile32, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use std::io::{self, Write};
use stepstone_fast::unpack::lzma::POSITION_BITS;
use stepstone_formats::program;
use stepstone_io::text::Shown;

/// A parsed ELF file for the board.
pub type Elf<'a> = ElfFile32<'a, LittleEndian>;

/// The largest SDRAM; a header that claims more is not ours.
const LARGEST_IMAGE: u32 = 128 << 20;

/// The value of a symbol, such as one of `link.ld`'s.
pub fn symbol(elf: &[u8], name: &str) -> Option<u32> {
    Some(Elf::parse(elf).ok()?.symbol_by_name(name)?.address() as u32)
}

/// The sealed flat image of a program on the runtime: each section at its load address.
pub fn flatten(elf: &[u8]) -> Result<Vec<u8>, Error> {
    let file = Elf::parse(elf)?;
    let size =
        symbol(elf, "__packed_load").filter(|&size| size <= LARGEST_IMAGE).ok_or(Error::NotOnRuntime)?;
    let mut image = vec![0; size as usize];
    let (mut strings, mut packed) = (Vec::new(), Vec::new());
    for section in file.sections() {
        let (name, bytes) = (section.name()?, section.data()?);
        let allocated = section.elf_section_header().sh_flags(LittleEndian) & SHF_ALLOC != 0;
        if !allocated || section.size() == 0 || [".bss", ".noinit"].contains(&name) {
            continue;
        }
        if name == ".strings" {
            let block =
                lz4::block::compress(bytes, Some(HIGHCOMPRESSION(12)), false).expect("it is far below 2 GiB");
            strings = [&(block.len() as u32).to_le_bytes()[..], &block].concat();
            continue;
        }
        if name == ".packed" {
            let text = file.section_by_name(".text").ok_or(Error::NotOnRuntime)?.data()?;
            packed = pack(bytes, text).expect("memory takes it");
            continue;
        }
        symbol(elf, &format!("__{}_load", name.trim_start_matches('.')))
            .and_then(|load| image.get_mut(load as usize..)?.get_mut(..bytes.len()))
            .ok_or_else(|| Error::StraySection(name.to_owned()))?
            .copy_from_slice(bytes);
    }
    image.append(&mut strings);
    image.append(&mut packed);
    image.resize(image.len().next_multiple_of(program::GRAIN), 0);
    if symbol(elf, "__image_size").is_none_or(|room| image.len() > room as usize) {
        return Err(Error::TooLarge(image.len()));
    }
    program::seal(&mut image).map_err(Shown)?;
    Ok(image)
}

/// Thumb code in the form that `stepstone_fast::unpack::lzma` takes, as a sequel to `known`.
fn pack(code: &[u8], known: &[u8]) -> io::Result<Vec<u8>> {
    let (lp, pb, preset_dict) = (POSITION_BITS, POSITION_BITS, Some(known.to_vec()));
    let options =
        LzmaOptions { dict_size: 256 << 10, lc: 0, lp, pb, preset_dict, ..LzmaOptions::with_preset(9) };
    let mut filter = BcjWriter::new_arm_thumb(LzmaWriter::new_no_header(Vec::new(), &options, false)?, 0);
    filter.write_all(code)?;
    filter.finish()?.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use stepstone_fast::unpack::lzma::thumb_code;

    #[test]
    fn packed_code_unpacks_to_itself_and_damage_stays_inside_the_buffer() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..30 {
            let mut code = vec![0];
            while code.len() < 20_000 && random.u16(..1000) != 0 {
                let from = random.usize(..code.len());
                match random.u8(..3) {
                    0 => code.extend([random.u8(..), random.u8(0xf0..), random.u8(..), random.u8(0xf0..)]),
                    1 => code.extend_from_within(from..code.len().min(from + random.usize(..300))),
                    _ => code.push(random.u8(..)),
                }
            }
            let known = random.usize(..code.len()) / 4 * 4;
            let (mut packed, mut unpacked) = (pack(&code[known..], &code[..known]).unwrap(), code.clone());
            unpacked[known..].fill(0);
            assert!(thumb_code(&packed, &mut unpacked, known).is_ok() && unpacked == code);
            packed[1] ^= random.u8(1..);
            assert!(thumb_code(&packed, &mut unpacked, known).is_err() || unpacked != code);
        }
    }
}
