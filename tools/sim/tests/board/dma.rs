//! DMA's bursts, its turns on the bus and its defects.

use crate::program::Program;
use crate::registers::*;
use stepstone_sim::{Fault, NandPart};

const DSTAT: u32 = DISRC + 0x14;
const STOP: u32 = 1 << 2;
const ON: u32 = 1 << 1;
const NEXT_CHANNEL: u32 = 0x40;

fn reading_a_page(fault: Fault) -> Program {
    let mut p = Program::with_nand(NandPart::K9F1G08);
    p.config.faults.push(fault);
    p.open(64, 0).dma(NFDATA, BUFFER, 128);
    p
}

#[test]
fn a_fixed_address_rises_within_a_burst_and_then_falls_back() {
    let mut p = Program::with_nand(NandPart::K9F1G08);
    (0..8).for_each(|word| _ = p.set(BUFFER + 4 * word, word));
    p.set(DISRC, BUFFER).set(DISRCC, 1).set(DIDST, BUFFER + 32).set(DCON, 0x7860_0002).set(DMASKTRIG, 3);
    let copied = p.wait_for_dma().finished().physical_memory(BUFFER + 32, 32);
    assert_eq!(copied, [0, 1, 2, 3, 0, 1, 2, 3].map(u32::to_le_bytes).concat());
}

#[test]
fn two_channels_take_turns() {
    let mut p = Program::with_nand(NandPart::K9F1G08);
    p.dma(BUFFER, BUFFER + (1 << 20), 5000).set(DISRC + NEXT_CHANNEL, BUFFER);
    p.set(DIDST + NEXT_CHANNEL, BUFFER + (2 << 20)).set(DCON + NEXT_CHANNEL, 0x7860_0000 | 10);
    p.set(DMASKTRIG + NEXT_CHANNEL, 3).wait(SRCPND, 1 << 18).get(DMASKTRIG);
    assert_eq!(p.run().unwrap(), [ON], "the short transfer ends first");
}

#[test]
fn a_stalled_channel_stays_busy_until_it_is_stopped() {
    let mut p = reading_a_page(Fault::DmaStall(100));
    p.spin(20_000).get(DSTAT).get(DMASKTRIG).set(DMASKTRIG, STOP).get(DSTAT).get(DMASKTRIG);
    assert_eq!(p.run().unwrap(), [1 << 20 | 28, ON, 0, 0]);
}

#[test]
fn a_garbling_channel_spoils_one_byte_in_so_many_bursts() {
    let page = reading_a_page(Fault::DmaGarble(50)).wait_for_dma().finished().physical_memory(BUFFER, 2048);
    let wrong: Vec<_> = (0..2048).filter(|&at| page[at] != 0xFF).collect();
    assert_eq!(wrong, [49 * 16, 99 * 16]);
}
