//! The USB device controller (manual, chapter 13), polled, as a `usb-device` bus.
//!
//! It serves endpoint 0 and bulk endpoints 1 to 4. Control requests that send data to the device are stalled.
//!
//! The controller runs a control transfer's status stage itself, once it is told that the data have ended.
//! `usb-device` never says so. This driver therefore reads each request's length, counts the answer
//! against it, and drops the empty packets that stand for a status stage.

use crate::gpio::{self, Output};
use crate::peripherals::UsbDeviceUnit;
use crate::register::{Byte, Register, block};
use bitflags::bitflags;
use core::cell::Cell;
use core::marker::PhantomData;
use critical_section::Mutex;
use usb_device::bus::{PollResult, UsbBus};
use usb_device::endpoint::{EndpointAddress, EndpointType};
use usb_device::{Result, UsbDirection, UsbError};

#[repr(C)]
struct Registers {
    func_addr: Byte,
    pwr: Byte,
    _ep_int: [u32; 4],
    usb_int: Byte,
    _enables_and_frame: [u32; 7],
    /// Chooses the endpoint that the registers from `maxp` to `out_fifo_cnt` speak of.
    index: Byte,
    _gap: u32,
    maxp: Byte,
    /// EP0_CSR for endpoint 0.
    in_csr1: Byte,
    in_csr2: Byte,
    _gap2: u32,
    out_csr1: Byte,
    out_csr2: Byte,
    out_fifo_cnt: Byte,
    _gap3: [u32; 9],
    fifo: [Byte; ENDPOINTS],
}

const BASE: usize = 0x5200_0140;
const ENDPOINTS: usize = 5;
const CONTROL_PACKET: usize = 8;
const BULK_PACKET: u16 = 64;
const UPDATE_ADDRESS: u8 = 1 << 7;
const BUS_RESET: u8 = 1 << 2;
const DIRECTION_IN: u8 = 1 << 5;

const MISCCR: usize = gpio::BASE + 0x80;
/// The pads are the device's unless one of these is set.
const PADS_TO_HOST_OR_SUSPENDED: u32 = 1 << 3 | 1 << 13;

bitflags! {
    struct Ep0Csr: u8 {
        const OUT_READY = 1 << 0;
        const IN_READY = 1 << 1;
        const STALL_SENT = 1 << 2;
        const DATA_END = 1 << 3;
        const ENDED_EARLY = 1 << 4;
        const STALL = 1 << 5;
        const CLEAR_OUT_READY = 1 << 6;
        const CLEAR_ENDED_EARLY = 1 << 7;
    }
}

/// The same three jobs sit at different bits of IN_CSR1 and OUT_CSR1.
struct BulkBits {
    flush: u8,
    stall: u8,
    clear_toggle: u8,
}

const IN_BITS: BulkBits = BulkBits { flush: 1 << 3, stall: 1 << 4, clear_toggle: 1 << 6 };
const OUT_BITS: BulkBits = BulkBits { flush: 1 << 4, stall: 1 << 5, clear_toggle: 1 << 7 };
const PACKET_READY: u8 = 1 << 0;

/// Where the control transfer stands.
#[derive(Clone, Copy)]
enum Control {
    Idle,
    /// A request for at most this many bytes has been read. The host waits until it is released.
    Asked(u16),
    /// A packet is on its way, and the host takes this many bytes more.
    Answering(u16),
}

/// The controller, and the pin that connects the D+ pull-up. Dropping it leaves the bus.
pub struct Bus<'a> {
    pull_up: &'a mut Output,
    bulk: [Option<EndpointAddress>; ENDPOINTS],
    control: Mutex<Cell<Control>>,
    _unit: PhantomData<&'a mut UsbDeviceUnit>,
}

impl<'a> Bus<'a> {
    /// The board shows on the bus once a `UsbDevice` is built from this.
    pub fn new(_unit: &'a mut UsbDeviceUnit, pull_up: &'a mut Output) -> Self {
        Self { pull_up, bulk: [None; _], control: Mutex::new(Cell::new(Control::Idle)), _unit: PhantomData }
    }

    fn replace_control(&self, next: Control) -> Control {
        critical_section::with(|cs| self.control.borrow(cs).replace(next))
    }

    fn bulk(&self, endpoint: EndpointAddress) -> Result<(&'static Register<u8>, BulkBits)> {
        if self.bulk.get(endpoint.index()) != Some(&Some(endpoint)) {
            return Err(UsbError::InvalidEndpoint);
        }
        let registers = select(endpoint.index());
        Ok(if endpoint.is_in() { (&registers.in_csr1.0, IN_BITS) } else { (&registers.out_csr1.0, OUT_BITS) })
    }

    fn read_request(&self, buffer: &mut [u8]) -> Result<usize> {
        let length = read_fifo(0, buffer);
        let (Ok(CONTROL_PACKET), &mut [kind, _, _, _, _, _, low, high, ..]) = (length, buffer) else {
            write_ep0(Ep0Csr::CLEAR_OUT_READY);
            return Err(UsbError::WouldBlock);
        };
        let wanted = u16::from_le_bytes([low, high]);
        self.replace_control(Control::Asked(wanted));
        if wanted != 0 && UsbDirection::from(kind) == UsbDirection::Out {
            self.set_stalled(0.into(), true);
            return Err(UsbError::WouldBlock);
        }
        Ok(CONTROL_PACKET)
    }

    fn answer(&self, packet: &[u8]) {
        let wanted = match self.replace_control(Control::Idle) {
            Control::Idle => return,
            Control::Asked(0) => return write_ep0(Ep0Csr::CLEAR_OUT_READY | Ep0Csr::DATA_END),
            Control::Asked(wanted) => {
                write_ep0(Ep0Csr::CLEAR_OUT_READY);
                wanted
            }
            Control::Answering(wanted) => wanted,
        };
        write_fifo(0, packet);
        let left = wanted.saturating_sub(packet.len() as u16);
        if left == 0 || packet.len() < CONTROL_PACKET {
            write_ep0(Ep0Csr::IN_READY | Ep0Csr::DATA_END);
        } else {
            write_ep0(Ep0Csr::IN_READY);
            self.replace_control(Control::Answering(left));
        }
    }
}

impl Drop for Bus<'_> {
    fn drop(&mut self) {
        self.pull_up.set(gpio::Level::Low);
    }
}

impl UsbBus for Bus<'_> {
    /// The controller holds a new address back until the status stage is over.
    const QUIRK_SET_ADDRESS_BEFORE_STATUS: bool = true;

    fn alloc_ep(
        &mut self,
        direction: UsbDirection,
        address: Option<EndpointAddress>,
        kind: EndpointType,
        packet: u16,
        _: u8,
    ) -> Result<EndpointAddress> {
        let index = match (kind, address) {
            (EndpointType::Control, _) if usize::from(packet) == CONTROL_PACKET => {
                return Ok(EndpointAddress::from_parts(0, direction));
            }
            (EndpointType::Bulk, Some(address)) if packet == BULK_PACKET => address.index(),
            _ => return Err(UsbError::Unsupported),
        };
        match self.bulk.get_mut(index) {
            Some(free @ None) if index != 0 => {
                Ok(*free.insert(EndpointAddress::from_parts(index, direction)))
            }
            _ => Err(UsbError::InvalidEndpoint),
        }
    }

    fn enable(&mut self) {
        // SAFETY: MISCCR is one word, and only the bits for our pads change.
        critical_section::with(|_| unsafe { block::<Register>(MISCCR) }.update(PADS_TO_HOST_OR_SUSPENDED, 0));
        // Suspend stays off: the board has its own power.
        registers().pwr.0.write(0);
        self.reset();
        self.pull_up.set(gpio::Level::High);
    }

    fn reset(&self) {
        self.replace_control(Control::Idle);
        select(0).maxp.0.write(CONTROL_PACKET as u8 / 8);
        for &endpoint in self.bulk.iter().flatten() {
            let Ok((csr, bits)) = self.bulk(endpoint) else { continue };
            let registers = registers();
            registers.maxp.0.write(BULK_PACKET as u8 / 8);
            registers.in_csr2.0.write(if endpoint.is_in() { DIRECTION_IN } else { 0 });
            registers.out_csr2.0.write(0);
            // A flush drops one packet, and the FIFO holds two. The manual allows none of an empty OUT FIFO.
            for _ in 0..2 {
                let may_flush = endpoint.is_in() || csr.read() & PACKET_READY != 0;
                csr.write(if may_flush { bits.flush } else { 0 } | bits.clear_toggle);
            }
            csr.write(0);
        }
    }

    fn set_device_address(&self, address: u8) {
        registers().func_addr.0.write(address | UPDATE_ADDRESS);
    }

    fn write(&self, endpoint: EndpointAddress, packet: &[u8]) -> Result<usize> {
        if endpoint.index() == 0 {
            self.answer(packet);
            return Ok(packet.len());
        }
        let (csr, _) = self.bulk(endpoint)?;
        if csr.read() & PACKET_READY != 0 {
            return Err(UsbError::WouldBlock);
        } else if packet.len() > BULK_PACKET.into() {
            return Err(UsbError::BufferOverflow);
        }
        write_fifo(endpoint.index(), packet);
        csr.write(PACKET_READY);
        Ok(packet.len())
    }

    fn read(&self, endpoint: EndpointAddress, buffer: &mut [u8]) -> Result<usize> {
        if endpoint.index() == 0 {
            return self.read_request(buffer);
        }
        let (csr, _) = self.bulk(endpoint)?;
        if csr.read() & PACKET_READY == 0 {
            return Err(UsbError::WouldBlock);
        }
        let length = read_fifo(endpoint.index(), buffer)?;
        csr.write(0);
        Ok(length)
    }

    fn set_stalled(&self, endpoint: EndpointAddress, stalled: bool) {
        if let Ok((csr, bits)) = self.bulk(endpoint) {
            csr.write(if stalled { bits.stall } else { bits.clear_toggle } | csr.read() & PACKET_READY);
        } else if stalled
            && endpoint.index() == 0
            && matches!(self.replace_control(Control::Idle), Control::Asked(_))
        {
            write_ep0(Ep0Csr::CLEAR_OUT_READY | Ep0Csr::STALL);
        }
    }

    fn is_stalled(&self, endpoint: EndpointAddress) -> bool {
        self.bulk(endpoint).is_ok_and(|(csr, bits)| csr.read() & bits.stall != 0)
    }

    fn suspend(&self) {}

    fn resume(&self) {}

    /// Reports endpoint 0 alone. A class finds out about its own endpoints by trying them.
    fn poll(&self) -> PollResult {
        if registers().usb_int.0.read() & BUS_RESET != 0 {
            registers().usb_int.0.write(BUS_RESET);
            return PollResult::Reset;
        }
        let csr = Ep0Csr::from_bits_retain(select(0).in_csr1.0.read());
        if csr.intersects(Ep0Csr::STALL_SENT | Ep0Csr::ENDED_EARLY) {
            write_ep0(if csr.contains(Ep0Csr::ENDED_EARLY) {
                Ep0Csr::CLEAR_ENDED_EARLY
            } else {
                Ep0Csr::empty()
            });
            self.replace_control(Control::Idle);
            return PollResult::None;
        }
        let answering =
            matches!(critical_section::with(|cs| self.control.borrow(cs).get()), Control::Answering(_));
        let (request, sent) = (csr.contains(Ep0Csr::OUT_READY), answering && !csr.contains(Ep0Csr::IN_READY));
        if request || sent {
            PollResult::Data { ep_out: 0, ep_in_complete: (!request).into(), ep_setup: request.into() }
        } else {
            PollResult::None
        }
    }
}

fn registers() -> &'static Registers {
    // SAFETY: the layout is the manual's, and DMA is never turned on.
    unsafe { block(BASE) }
}

fn select(endpoint: usize) -> &'static Registers {
    registers().index.0.write(endpoint as u8);
    registers()
}

fn write_ep0(bits: Ep0Csr) {
    select(0).in_csr1.0.write(bits.bits());
}

fn read_fifo(endpoint: usize, buffer: &mut [u8]) -> Result<usize> {
    let registers = select(endpoint);
    let packet = buffer.get_mut(..registers.out_fifo_cnt.0.read().into()).ok_or(UsbError::BufferOverflow)?;
    let fifo = &registers.fifo[endpoint].0;
    packet.fill_with(|| fifo.read());
    Ok(packet.len())
}

fn write_fifo(endpoint: usize, packet: &[u8]) {
    for &byte in packet {
        registers().fifo[endpoint].0.write(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::mem::offset_of;

    #[test]
    fn the_registers_lie_where_the_manual_has_them() {
        let offsets = [
            offset_of!(Registers, usb_int),
            offset_of!(Registers, index),
            offset_of!(Registers, out_fifo_cnt),
            offset_of!(Registers, fifo),
        ];
        assert_eq!(offsets.map(|offset| (BASE + offset) & 0xFFF), [0x158, 0x178, 0x198, 0x1C0]);
    }
}
