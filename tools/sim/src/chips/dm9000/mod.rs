//! The DM9000 Ethernet controller on bank 4: its two ports, registers and packet memory.
//!
//! Not modelled: loopback, flow control, checksum offload, wake-on-LAN, and the memory pointers.

mod wire;

use crate::context::Context;
use crate::device::{Device, Width, flag};
use crate::net::Network;
use crate::time::{NEVER, Time};
use crate::timing::ethernet as timing;
use crate::wires::pins::{Pin, Port};
use crate::{ResetCause, Rule};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use wire::Wire;

const BANK: usize = 4;
/// Address line 2 chooses between the index port and the data port.
const DATA_PORT: u32 = 1 << 2;
const INTERRUPT_PIN: Pin = Pin(Port::F, 7);
const TRANSMIT_BYTES: usize = 3 * 1024;
const RECEIVE_BYTES: usize = 13 * 1024;

const NCR: usize = 0x00;
const NSR: usize = 0x01;
const TCR: usize = 0x02;
const RCR: usize = 0x05;
const EPCR: usize = 0x0B;
const EPAR: usize = 0x0C;
const EPDRL: usize = 0x0D;
const EPDRH: usize = 0x0E;
const PAR: usize = 0x10;
const MAR: usize = 0x16;
const GPCR: usize = 0x1E;
const GPR: usize = 0x1F;
const VID: usize = 0x28;
const CHIPR: usize = 0x2C;
const MRCMDX: usize = 0xF0;
const MRCMD: usize = 0xF2;
const MWCMD: usize = 0xF8;
const TXPLL: usize = 0xFC;
const TXPLH: usize = 0xFD;
const ISR: usize = 0xFE;
const IMR: usize = 0xFF;

/// Vendor, product and revision.
const ID: [u8; 5] = [0x46, 0x0A, 0x00, 0x90, 0x00];
const NCR_RESET: u8 = 1 << 0;
const NCR_FULL_DUPLEX: u8 = 1 << 3;
const NSR_SENT: [u8; 2] = [1 << 2, 1 << 3];
const NSR_LINK: u8 = 1 << 6;
const TCR_SEND: u8 = 1 << 0;
const RCR_ENABLE: u8 = 1 << 0;
const RCR_PROMISCUOUS: u8 = 1 << 1;
const RCR_ALL_MULTICAST: u8 = 1 << 3;
const EPCR_WRITE: u8 = 1 << 1;
const EPCR_READ: u8 = 1 << 2;
const EPCR_PHY: u8 = 1 << 3;
const GPCR_PHY_OUTPUT: u8 = 1 << 0;
const GPR_PHY_OFF: u8 = 1 << 0;
const ISR_RECEIVED: u8 = 1 << 0;
const ISR_SENT: u8 = 1 << 1;
const ISR_OVERFLOW: u8 = 1 << 2;
const IMR_WRAP: u8 = 1 << 7;
/// The first byte of a frame in the receive memory.
const FRAME_READY: u8 = 1;
/// The rest of that byte describes the frame. This bit says that it is IPv4.
const FRAME_IS_IP: u8 = 1 << 2;
const ETHERTYPE_IP: [u8; 2] = [0x08, 0x00];
const STATUS_MULTICAST: u8 = 1 << 6;

#[derive(Clone)]
pub(crate) struct Dm9000 {
    wire: Wire,
    index: usize,
    registers: [u8; 256],
    resetting_until: Time,
    transmit: Vec<u8>,
    /// When each frame that is being sent will have left.
    leaving: VecDeque<Time>,
    frames_sent: usize,
    received: VecDeque<u8>,
    /// What MRCMDX fetched when it was last read, and will answer next.
    peeked: u16,
    /// Reads of MRCMDX since the index was written.
    peeks: u32,
    /// ISR has shown a frame since MRCMDX last showed none.
    announced: bool,
    /// How many more reads of the vendor ID go wrong.
    pub wrong_ids: u32,
}

impl Default for Dm9000 {
    fn default() -> Self {
        let mut registers = [0; 256];
        registers[VID..=CHIPR].copy_from_slice(&ID);
        (registers[GPCR], registers[GPR]) = (GPCR_PHY_OUTPUT, GPR_PHY_OFF);
        Self {
            wire: Wire::default(),
            index: 0,
            registers,
            resetting_until: 0,
            transmit: Vec::new(),
            leaving: VecDeque::new(),
            frames_sent: 0,
            received: VecDeque::new(),
            peeked: 0,
            peeks: 0,
            announced: false,
            wrong_ids: 0,
        }
    }
}

impl Dm9000 {
    pub fn set_network(&mut self, network: Option<Arc<Mutex<dyn Network>>>, cx: &mut Context) {
        self.wire.plug(network, cx.now);
        self.advance(cx);
    }

    fn has(&self, register: usize, bit: u8) -> bool {
        self.registers[register] & bit != 0
    }

    /// Catches up with the cable, and passes on the interrupt.
    fn advance(&mut self, cx: &mut Context) {
        while self.leaving.pop_front_if(|at| *at <= cx.now).is_some() {
            self.registers[NSR] |= NSR_SENT[self.frames_sent % 2];
            self.registers[ISR] |= ISR_SENT;
            self.frames_sent += 1;
        }
        while let Some(frame) = self.wire.arrival(cx.now) {
            self.receive(&frame, cx);
        }
        cx.pins.drive(INTERRUPT_PIN, self.registers[ISR] & self.registers[IMR] != 0, &mut cx.interrupts);
        let sent = self.leaving.front().copied().filter(|_| self.has(IMR, ISR_SENT));
        let received = self.has(IMR, ISR_RECEIVED).then(|| self.wire.next_look());
        cx.wake_at(sent.into_iter().chain(received).fold(NEVER, Time::min));
    }

    fn accepts(&self, to: &[u8]) -> bool {
        // The broadcast address hashes to the table's last bit.
        let hash = !crc32fast::hash(to) as usize % 64;
        let in_group = self.has(RCR, RCR_ALL_MULTICAST) || self.has(MAR + hash / 8, 1 << (hash % 8));
        self.has(RCR, RCR_PROMISCUOUS)
            || if to[0] & 1 != 0 { in_group } else { *to == self.registers[PAR..MAR] }
    }

    fn receive(&mut self, frame: &[u8], cx: &mut Context) {
        if !self.has(RCR, RCR_ENABLE) || !self.accepts(&frame[..6]) {
            return;
        }
        if !self.has(IMR, IMR_WRAP) {
            cx.broke(Rule::EthernetSetUp, || "a frame arrived while IMR bit 7 was clear".into());
        }
        let crc = crc32fast::hash(frame).to_le_bytes();
        let [low, high] = ((frame.len() + crc.len()) as u16).to_le_bytes();
        let mark = if frame[12..14] == ETHERTYPE_IP { FRAME_READY | FRAME_IS_IP } else { FRAME_READY };
        let header = [mark, if frame[0] & 1 != 0 { STATUS_MULTICAST } else { 0 }, low, high];
        let stored = [&header, frame, &crc, &[0][..frame.len() % 2]].concat();
        if self.received.len() + stored.len() > RECEIVE_BYTES {
            self.registers[ISR] |= ISR_OVERFLOW;
        } else {
            self.received.extend(stored);
            self.registers[ISR] |= ISR_RECEIVED;
            cx.stir();
        }
    }

    fn send(&mut self, cx: &mut Context) {
        let length = usize::from(u16::from_le_bytes([self.registers[TXPLL], self.registers[TXPLH]]));
        let written = self.transmit.len();
        if written < length || self.leaving.len() == NSR_SENT.len() {
            let detail =
                || format!("{length} bytes were sent with {written} written, or as a third frame at once");
            return cx.broke(Rule::EthernetMemory, detail);
        }
        let mut frame: Vec<u8> = self.transmit.drain(..length.next_multiple_of(2)).collect();
        frame.truncate(length);
        if !self.wire.is_powered() {
            cx.broke(Rule::EthernetSetUp, || "a frame was sent with the PHY powered down".into());
        } else if frame.get(6..12) != Some(&self.registers[PAR..MAR]) {
            cx.broke(Rule::EthernetSetUp, || "a frame was sent from an address that is not in PAR".into());
        } else if !self.wire.has_link(cx.now) {
            cx.broke(Rule::EthernetLink, || "a frame was sent before the link was up".into());
        }
        self.leaving.push_back(self.wire.send(frame, cx.now));
        cx.stir();
    }

    fn next_halfword(&self) -> Option<u16> {
        Some(u16::from_le_bytes([*self.received.front()?, *self.received.get(1)?]))
    }

    /// MRCMDX answers with what it fetched at the read before, so only a second read tells the truth.
    fn peek(&mut self, cx: &mut Context) -> u16 {
        if !self.announced && self.peeks == 0 {
            cx.broke(Rule::EthernetPoll, || "MRCMDX was polled".into());
        }
        let next = self.next_halfword().unwrap_or(0);
        let answer = std::mem::replace(&mut self.peeked, next);
        self.announced &= self.peeks == 0 || answer != 0;
        self.peeks = self.peeks.saturating_add(1);
        answer
    }

    fn read_data(&mut self, cx: &mut Context) -> u16 {
        self.announced |= self.index == ISR && self.has(ISR, ISR_RECEIVED);
        let link = self.wire.has_link(cx.now);
        let live = match self.index {
            MRCMDX => return self.peek(cx),
            VID if self.wrong_ids > 0 => {
                self.wrong_ids -= 1;
                return 0;
            }
            MRCMD => {
                let Some(data) = self.next_halfword() else {
                    cx.broke(Rule::EthernetMemory, || "MRCMD was read past the last frame".into());
                    return 0;
                };
                self.received.drain(..2);
                return data;
            }
            NCR => flag(cx.now < self.resetting_until, NCR_RESET.into()) | flag(link, NCR_FULL_DUPLEX.into()),
            NSR => flag(link, NSR_LINK.into()),
            TCR => flag(!self.leaving.is_empty(), TCR_SEND.into()),
            _ => 0,
        };
        u16::from(self.registers[self.index]) | live as u16
    }

    fn write_data(&mut self, data: u16, cx: &mut Context) {
        let (index, value) = (self.index, data as u8);
        if cx.now < self.resetting_until && index != NCR {
            return cx
                .broke(Rule::EthernetSetUp, || format!("register {index:#04x} was written during a reset"));
        }
        match index {
            MWCMD if self.transmit.len() == TRANSMIT_BYTES => {
                cx.broke(Rule::EthernetMemory, || "the transmit memory is full".into());
            }
            MWCMD => self.transmit.extend(data.to_le_bytes()),
            NCR if value & NCR_RESET != 0 => self.soft_reset(cx.now),
            NSR | ISR => self.registers[index] &= !value,
            TCR if value & TCR_SEND != 0 => self.send(cx),
            VID..=CHIPR => {}
            _ => self.registers[index] = value,
        }
        match index {
            GPCR | GPR => {
                self.wire.power(self.has(GPCR, GPCR_PHY_OUTPUT) && !self.has(GPR, GPR_PHY_OFF), cx.now)
            }
            EPCR => self.use_phy(value, cx.now),
            _ => {}
        }
    }

    fn use_phy(&mut self, command: u8, now: Time) {
        let (register, data) = (self.registers[EPAR], &mut self.registers[EPDRL..=EPDRH]);
        if command & EPCR_READ != 0 {
            // No EEPROM is fitted.
            let value = if command & EPCR_PHY != 0 { self.wire.read_phy(register, now) } else { u16::MAX };
            data.copy_from_slice(&value.to_le_bytes());
        } else if command & (EPCR_PHY | EPCR_WRITE) == EPCR_PHY | EPCR_WRITE {
            self.wire.write_phy(register, u16::from_le_bytes([data[0], data[1]]), now);
        }
    }

    /// The addresses and the PHY's power survive it.
    fn soft_reset(&mut self, now: Time) {
        let old = std::mem::take(self);
        self.registers[PAR..=GPR].copy_from_slice(&old.registers[PAR..=GPR]);
        (self.wire, self.resetting_until) = (old.wire, now + timing::RESET);
    }

    /// Checks the bank's settings, and returns the shift of each 16-bit cycle that makes up an access.
    fn cycles(width: Width, cx: &mut Context) -> &'static [u32] {
        let bank = cx.banks[BANK];
        if bank.width != 2 || bank.strobe < timing::STROBE {
            cx.broke(Rule::EthernetBank, || "bank 4 is not 16 bits wide, or its strobe is too short".into());
        }
        if width == Width::Word { &[0, 16] } else { &[0] }
    }
}

impl Device for Dm9000 {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        Some(if offset & DATA_PORT == 0 { "DM9000 index" } else { "DM9000 data" })
    }

    fn read(&mut self, offset: u32, width: Width, cx: &mut Context) -> u32 {
        self.advance(cx);
        Self::cycles(width, cx).iter().fold(0, |value, shift| {
            let half = if offset & DATA_PORT == 0 { self.index as u16 } else { self.read_data(cx) };
            value | u32::from(half) << shift
        })
    }

    fn write(&mut self, offset: u32, width: Width, value: u32, cx: &mut Context) {
        self.advance(cx);
        for shift in Self::cycles(width, cx) {
            match offset & DATA_PORT {
                0 => (self.index, self.peeks) = (usize::from((value >> shift) as u8), 0),
                _ => self.write_data((value >> shift) as u16, cx),
            }
        }
        self.advance(cx);
    }

    /// The watchdog and sleep reset only the SoC.
    fn reset(&mut self, cx: &mut Context) {
        if matches!(cx.reset_cause, ResetCause::PowerOn | ResetCause::Button) {
            Self { wire: self.wire, wrong_ids: self.wrong_ids, .. } = std::mem::take(self);
            self.wire.power(false, cx.now);
        }
        self.advance(cx);
    }

    fn alarm(&mut self, cx: &mut Context) {
        self.advance(cx);
    }
}
