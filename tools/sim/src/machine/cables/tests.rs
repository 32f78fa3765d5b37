//! The sockets' models, driven through their registers while the processor sleeps.

use crate::net::{Frame, Network};
use crate::{Config, Machine, RamImage, Rule, SdCard};
use arm920t::Bus;
use std::io::{Seek, SeekFrom, Write};
use std::time::Duration;

/// `mcr p15, 0, r0, c7, c0, 4` and a branch back to it.
const WAIT_FOR_EVER: [u32; 2] = [0xEE07_0F90, 0xEAFF_FFFD];
const GPECON: u32 = 0x5600_0040;
const SRCPND: u32 = 0x4A00_0000;

struct Rig(Machine);

impl Rig {
    fn new() -> Self {
        let bytes = WAIT_FOR_EVER.map(u32::to_le_bytes).concat();
        let ram = Some(RamImage { address: 0x3000_0000, bytes });
        Self(Machine::new(Config { ram, ..Config::default() }).unwrap())
    }

    fn write(&mut self, base: u32, writes: &[(u32, u32)]) {
        writes.iter().for_each(|&(offset, value)| self.0.write_register(base + offset, value));
    }

    fn read(&mut self, address: u32) -> u32 {
        let (access, mut now) = (self.0.register_access(address), self.0.cpu.now());
        let value = self.0.board.read(access, &mut now);
        self.0.cpu.advance_to(now);
        value
    }

    #[track_caller]
    fn wait(&mut self, microseconds: u64) {
        self.0.run_for(Duration::from_micros(microseconds)).unwrap();
    }

    #[track_caller]
    fn broken_rule(&mut self) -> Rule {
        self.0.run_for(Duration::from_millis(200)).unwrap_err().rule
    }
}

mod ethernet {
    use super::*;

    const INDEX: u32 = 0x2000_0300;
    const DATA: u32 = 0x2000_0304;

    /// Sends each frame back twenty times.
    #[derive(Default)]
    struct Echo(Vec<Frame>);

    impl Network for Echo {
        fn send(&mut self, at: Duration, frame: &[u8]) {
            self.0 = vec![Frame { at, bytes: frame.to_vec() }; 20];
        }

        fn receive(&mut self, _: Duration) -> Option<Frame> {
            self.0.pop()
        }
    }

    /// A word access is two cycles, so each half carries the same value.
    fn set(rig: &mut Rig, writes: &[(u32, u32)]) {
        for (register, value) in writes {
            rig.write(0, &[(INDEX, register * 0x1_0001), (DATA, value * 0x1_0001)]);
        }
    }

    fn get(rig: &mut Rig, register: u32) -> u32 {
        rig.write(0, &[(INDEX, register * 0x1_0001)]);
        rig.read(DATA)
    }

    /// A frame of 1024 zeros: to and from the address that PAR holds after a reset.
    fn send(rig: &mut Rig) {
        set(rig, &[(0xF8, 0); 256]);
        set(rig, &[(0xFC, 0), (0xFD, 4)]);
        rig.write(0, &[(INDEX, 0x2_0002), (DATA, 1)]);
    }

    #[test]
    fn frames_need_a_link_and_overflow_13_kib() {
        let mut rig = Rig::new();
        rig.0.plug_network(Echo::default());
        set(&mut rig, &[(0x1F, 0), (0xFF, 0x80), (0x05, 0x31)]);
        send(&mut rig);
        rig.wait(1_900_000);
        assert_eq!((get(&mut rig, 0x01) & 0x40, get(&mut rig, 0xFE) & 1), (0, 0));
        rig.wait(200_000);
        send(&mut rig);
        rig.wait(2_000);
        assert_eq!(get(&mut rig, 0xFE) & 7, 7, "received, sent and overflowed");
        assert_eq!(get(&mut rig, 0xF0), 1 << 16, "the first look is stale");
        for _ in 0..12 {
            assert_eq!(get(&mut rig, 0xF2), 1028 << 16 | 1);
            (0..257).for_each(|_| _ = rig.read(DATA));
        }
        rig.wait(1);
        rig.read(DATA);
        assert_eq!(rig.broken_rule(), Rule::EthernetMemory);
    }

    #[test]
    fn the_receive_memory_is_not_polled_before_a_frame_is_announced() {
        let mut rig = Rig::new();
        get(&mut rig, 0xFE);
        get(&mut rig, 0xF0);
        assert_eq!(rig.broken_rule(), Rule::EthernetPoll);
    }

    #[test]
    fn a_narrow_bank_and_an_unpowered_phy_are_caught() {
        let mut rig = Rig::new();
        send(&mut rig);
        assert_eq!(rig.broken_rule(), Rule::EthernetSetUp);
        rig.write(0x4800_0000, &[(0, 0x2200_0000)]);
        get(&mut rig, 0x28);
        assert_eq!(rig.broken_rule(), Rule::EthernetBank);
    }
}

mod sd {
    use super::*;

    const SD: u32 = 0x5A00_0000;
    const GIB: u64 = 1 << 30;

    /// A card whose last two sectors count up in words, with the clock running at `prescaler`.
    fn rig(bytes: u64, prescaler: u32) -> Rig {
        let mut image = tempfile::NamedTempFile::new().unwrap();
        image.seek(SeekFrom::Start(bytes - 1024)).unwrap();
        image.write_all(&sectors()).unwrap();
        let mut rig = Rig::new();
        rig.0.set_card(Some(SdCard::open(image.path()).unwrap()));
        rig.write(GPECON, &[(0, 0x2A_A800)]);
        rig.write(SD, &[(0x04, prescaler), (0x00, 1), (0x28, 512)]);
        rig
    }

    fn sectors() -> Vec<u8> {
        (0..256).flat_map(u32::to_le_bytes).collect()
    }

    fn command(rig: &mut Rig, index: u32, argument: u32) -> u32 {
        rig.write(SD, &[(0x08, argument), (0x0C, 0x340 | index)]);
        rig.wait(600);
        rig.read(SD + 0x14)
    }

    /// Whether the card is ready within the second that the standard allows.
    fn start(rig: &mut Rig, offer: u32) -> bool {
        rig.wait(200);
        command(rig, 8, 0x1AA);
        (0..800).any(|_| {
            [(55, 0), (41, offer)].map(|(index, argument)| command(rig, index, argument))[1] >> 31 == 1
        })
    }

    #[test]
    fn both_kinds_of_card_are_read_by_dma() {
        for (bytes, address) in [(GIB, GIB - 1024), (8 * GIB, 8 * GIB / 512 - 2)] {
            let mut rig = rig(bytes, 124);
            assert!(start(&mut rig, 0x40FF_8000));
            command(&mut rig, 2, 0);
            let card = command(&mut rig, 3, 0) & 0xFFFF_0000;
            command(&mut rig, 7, card);
            // Channel 0: words from SDIDAT on request 2, once.
            let dma = [(0x00, SD + 0x40), (0x04, 3), (0x08, 0x3100_0000), (0x10, 0x22E0_0100), (0x20, 2)];
            rig.write(0x4B00_0000, &dma);
            rig.write(SD, &[(0x04, 1), (0x2C, 0x8A_E002)]);
            command(&mut rig, 18, address as u32);
            assert_eq!(rig.read(SRCPND) >> 17 & 1, 0, "one data line cannot be this fast");
            rig.wait(100);
            assert_eq!((rig.read(SRCPND) >> 17 & 1, rig.read(SD + 0x34)), (1, 0x10));
            assert_eq!(rig.0.physical_memory(0x3100_0000, 1024), sectors());
        }
    }

    #[test]
    fn what_is_written_to_a_card_is_read_back() {
        let mut rig = rig(GIB, 124);
        assert!(start(&mut rig, 0x40FF_8000));
        command(&mut rig, 2, 0);
        let card = command(&mut rig, 3, 0) & 0xFFFF_0000;
        command(&mut rig, 7, card);
        rig.0.debug_write(0x3100_0000, &sectors());
        // Channel 0: words to SDIDAT on request 2, once. Then two blocks are sent after the reply.
        rig.write(
            0x4B00_0000,
            &[(0x00, 0x3100_0000), (0x08, SD + 0x40), (0x0C, 3), (0x10, 0x22E0_0100), (0x20, 2)],
        );
        rig.write(SD, &[(0x04, 1), (0x2C, 0x92_F002)]);
        command(&mut rig, 25, 512);
        assert_eq!(rig.read(SD + 0x34), 0x02, "the card is still programming");
        rig.wait(400);
        assert_eq!(rig.read(SD + 0x34), 0x10);
        // The stop command, with a wait for the card's busy signal.
        rig.write(SD, &[(0x34, 0x10), (0x2C, 0x6_5000)]);
        command(&mut rig, 12, 0);
        assert_eq!((rig.read(SD + 0x34), rig.0.card().unwrap().written_sectors()), (0x08, 2));

        rig.write(SD, &[(0x2C, 0x8A_6001)]);
        command(&mut rig, 17, 1024);
        assert_eq!([(); 2].map(|()| rig.read(SD + 0x40)), [128, 129]);
    }

    #[test]
    fn an_sdhc_card_never_starts_for_a_host_that_does_not_offer_it() {
        assert!(!start(&mut rig(8 * GIB, 124), 0x00FF_8000));
    }

    #[test]
    fn missing_start_up_clocks_a_fast_clock_and_an_empty_fifo_are_caught() {
        for (prescaler, wait) in [(124, 100), (100, 1000)] {
            let mut rig = rig(GIB, prescaler);
            rig.wait(wait);
            rig.write(SD, &[(0x0C, 0x140)]);
            assert_eq!(rig.broken_rule(), Rule::SdClock);
            rig.read(SD + 0x40);
            assert_eq!(rig.broken_rule(), Rule::SdSequence);
        }
    }
}

#[test]
fn usb_needs_its_clock_and_prompt_answers() {
    let pull_up = |rig: &mut Rig| rig.write(0x5600_0020, &[(4, 1 << 5), (0, 1 << 10)]);
    let mut rig = Rig::new();
    rig.0.usb_host();
    pull_up(&mut rig);
    assert_eq!(rig.broken_rule(), Rule::UsbSetUp);

    let mut rig = Rig::new();
    rig.0.usb_host();
    rig.write(0x4C00_0008, &[(0, 0x3_8022)]);
    pull_up(&mut rig);
    rig.wait(200_000);
    let request = [0; 8].map(|_| rig.read(0x5200_01C0));
    assert_eq!(request, [0x80, 6, 0, 1, 0, 0, 64, 0]);
    rig.wait(500_000);
    assert_eq!(rig.0.usb_host().failure(), Some("enumeration failed at Peek: NotYet after []"));
    rig.read(0x5200_01C0);
    assert_eq!(rig.broken_rule(), Rule::UsbFifo);
}

#[test]
fn the_eeprom_wraps_within_a_page_and_is_deaf_while_it_writes() {
    const I2C: u32 = 0x5400_0000;
    let acknowledged = |rig: &mut Rig, writes: &[(u32, u32)]| {
        rig.write(I2C, writes);
        rig.wait(100);
        rig.read(I2C + 4) & 1 == 0
    };
    let (start, next, stop) = ((4, 0xF0), (0, 0xE0), (4, 0xD0));
    let mut rig = Rig::new();
    rig.write(GPECON, &[(0, 0xA000_0000)]);
    let output_on = (4, 0x10);
    assert!(acknowledged(&mut rig, &[next, output_on, (12, 0xA2), start]));
    for byte in [0x0F, 1, 2] {
        assert!(acknowledged(&mut rig, &[(12, byte), next]));
    }
    acknowledged(&mut rig, &[stop, next]);
    assert_eq!([rig.0.eeprom()[0x10F], rig.0.eeprom()[0x100], rig.0.eeprom()[0x110]], [1, 2, 0xFF]);
    assert!(!acknowledged(&mut rig, &[(12, 0xA2), start]));
    rig.wait(10_000);
    assert!(acknowledged(&mut rig, &[start, next]));
    assert!(acknowledged(&mut rig, &[(12, 0x0F), next]));
    assert!(acknowledged(&mut rig, &[(12, 0xA3), (4, 0xB0), next]));
    acknowledged(&mut rig, &[next]);
    assert_eq!(rig.read(I2C + 12), 1);

    rig.write(I2C, &[start, (0, 0xC0)]);
    assert_eq!(rig.broken_rule(), Rule::I2cSetUp);
}

#[test]
fn the_clock_counts_into_a_leap_day_and_is_locked_against_writes() {
    const RTC: u32 = 0x5700_0000;
    let mut rig = Rig::new();
    let eve = [(0x70, 0x59), (0x74, 0x59), (0x78, 0x23), (0x7C, 0x28), (0x84, 0x02), (0x88, 0x12)];
    rig.write(RTC, &[(0x40, 1), (0x54, 0x01), (0x50, 0x41)]);
    rig.write(RTC, &eve);
    rig.wait(2_000_000);
    assert_eq!(eve.map(|(offset, _)| rig.read(RTC + offset)), [0x01, 0, 0, 0x29, 0x02, 0x12]);
    assert_eq!(rig.read(SRCPND) >> 30 & 1, 1, "the alarm was set for second 1");
    rig.write(RTC, &[(0x40, 0), (0x70, 0)]);
    assert_eq!(rig.broken_rule(), Rule::RtcLocked);
}
