//! To fit in 128 KiB, the loader stores its strings and the code that a normal boot never runs packed.
//! The strings are unpacked at once, and the code when it is first called.
//!
//! `link.ld` picks that code by module name. Its pages start out unmapped, so the first call into
//! them takes a prefetch abort, which unpacks it all and tries the call again. A poor pick can
//! therefore cost time, but can never run code that is not there.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;
use stepstone_fast::unpack::{lz4_block, lzma};
use stepstone_hal::cpu;
use stepstone_rt::{Frame, Source, crash, layout, set_mapped, symbol};

const SCRATCH_SIZE: usize = 176 << 10;

/// Room for the code on its way, so that its pages appear all at once. It is packed as a sequel to `.text`,
/// which therefore goes first.
#[unsafe(link_section = ".noinit")]
static mut SCRATCH: MaybeUninit<[u8; SCRATCH_SIZE]> = MaybeUninit::uninit();

fn place() -> Range<usize> {
    symbol!(__packed_start)..symbol!(__packed_end)
}

/// The packed strings and the packed code. They end the image, after a word that gives the strings' length.
fn stored(image: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&length, rest) = image.get(symbol!(__packed_load)..)?.split_first_chunk()?;
    rest.split_at_checked(usize::from_le_bytes(length))
}

/// The runtime calls this before anything else. No constant exists until it returns, so it uses none.
#[unsafe(no_mangle)]
extern "C" fn stepstone_unpack_strings(source: Source) {
    let start = symbol!(__strings_start);
    // SAFETY: `link.ld` sets both places aside, the stage has filled the first, and nothing else runs yet.
    let (image, strings) = unsafe {
        (
            slice::from_raw_parts(symbol!(__image_start) as *const u8, symbol!(__image_size)),
            slice::from_raw_parts_mut(start as *mut u8, symbol!(__strings_end) - start),
        )
    };
    if source != Source::Elf && stored(image).is_none_or(|(packed, _)| lz4_block(packed, strings).is_err()) {
        // The stage has checked the image, so the build is at fault, and there are no words to say so.
        stepstone_rt::idle();
    }
}

/// Unmaps the code's place, unless a debugger has filled it from the ELF file.
pub fn hide() {
    if stepstone_rt::boot_source() != Source::Elf {
        // SAFETY: the place holds only code, and `PrefetchAbort` serves whoever calls it.
        unsafe { set_mapped(place(), false) };
    }
}

#[stepstone_rt::exception]
fn PrefetchAbort(frame: &mut Frame) {
    if !place().contains(&(frame.pc as usize)) || reveal(frame.cpsr & cpu::INTERRUPTS_MASKED).is_none() {
        crash::report(crash::Cause::PrefetchAbort, frame);
    }
}

fn reveal(callers_masks: u32) -> Option<()> {
    let image = layout::flat_image()?;
    let (_, packed) = stored(image)?;
    let text = image.get(symbol!(__text_load)..)?.get(..symbol!(__text_end) - symbol!(__text_start))?;
    // SAFETY: only this handler uses the scratch, and SDRAM always holds some value. Interrupts are
    // as the caller had them, so that the console loses no input.
    let code = unsafe {
        let scratch = slice::from_raw_parts_mut((&raw mut SCRATCH).cast(), SCRATCH_SIZE);
        let both = scratch.get_mut(..text.len() + place().len())?;
        cpu::restore_interrupts(callers_masks);
        both[..text.len()].copy_from_slice(text);
        let unpacked = lzma::thumb_code(packed, both, text.len());
        cpu::mask_interrupts();
        unpacked.ok().map(|()| &both[text.len()..])?
    };
    // SAFETY: `link.ld` sets the place aside, and nothing runs until it is filled.
    unsafe {
        set_mapped(place(), true);
        slice::from_raw_parts_mut(place().start as *mut u8, code.len()).copy_from_slice(code);
    }
    cpu::sync_caches();
    Some(())
}
