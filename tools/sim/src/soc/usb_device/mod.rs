//! The USB device controller's registers (manual chapter 13), and the cable to a [`UsbHost`].
//!
//! Not modelled: isochronous transfers, data toggles, suspend, and the DMA byte counters.

mod endpoints;

use crate::context::Context;
use crate::device::{Device, Width, flag, registers};
use crate::time::{NEVER, Time, from_duration};
use crate::timing::usb as timing;
use crate::wires::interrupts::Source;
use crate::{Rule, UsbHost};
use endpoints::{ENDPOINTS, Endpoints};

registers! {
    FUNC_ADDR_REG = 0x140, PWR_REG = 0x144, EP_INT_REG = 0x148, USB_INT_REG = 0x158, EP_INT_EN_REG = 0x15C,
    USB_INT_EN_REG = 0x16C, FRAME_NUM1_REG = 0x170, FRAME_NUM2_REG = 0x174, INDEX_REG = 0x178, MAXP_REG = 0x180,
    IN_CSR1_REG = 0x184, IN_CSR2_REG = 0x188, OUT_CSR1_REG = 0x190, OUT_CSR2_REG = 0x194,
    OUT_FIFO_CNT1_REG = 0x198, OUT_FIFO_CNT2_REG = 0x19C,
    EP0_FIFO = 0x1C0, EP1_FIFO = 0x1C4, EP2_FIFO = 0x1C8, EP3_FIFO = 0x1CC, EP4_FIFO = 0x1D0,
}

/// EP1_DMA_CON to EP4_DMA_CON. Five counters follow each.
const DMA_CONTROLS: [u32; 4] = [0x200, 0x218, 0x240, 0x258];
const DMA_SPAN: u32 = 0x18;
const DMA_ENABLE: u8 = 1 << 0;
/// The request code of endpoints 1 to 4 on channels 0 to 3.
const DMA_SOURCE: u32 = 4;

const INTERRUPT: Source = Source::Main(25);
const MISCCR_PORT_IS_HOST: u32 = 1 << 3;
const MISCCR_PORT_SUSPENDED: u32 = 1 << 13;
const PWR_RESET_SEEN: u32 = 1 << 3;

#[derive(Clone, Default)]
pub(crate) struct UsbController {
    /// The PC, if the cable is plugged in.
    pub host: Option<UsbHost>,
    attached: bool,
    /// When the host has finished its last move.
    host_free: Time,
    endpoints: Endpoints,
    power: u8,
    endpoint_enables: u8,
    bus_enables: u8,
    dma: [[u8; DMA_SPAN as usize / 4]; 4],
}

/// The endpoint, counted from 1, and the register that a DMA offset names.
fn dma_register(offset: u32) -> Option<(usize, usize)> {
    let place = |start: u32| offset.checked_sub(start).filter(|at| *at < DMA_SPAN && at.is_multiple_of(4));
    DMA_CONTROLS.into_iter().enumerate().find_map(|(index, start)| Some((index, place(start)? as usize / 4)))
}

/// What keeps the controller off the bus, if anything.
fn fault(cx: &Context) -> Option<&'static str> {
    if cx.clocks.uclk.is_none_or(|period| period.abs_diff(timing::CLOCK) > timing::CLOCK_TOLERANCE) {
        Some("the USB clock is not 48 MHz")
    } else if cx.pins.misccr & (MISCCR_PORT_IS_HOST | MISCCR_PORT_SUSPENDED) != 0 {
        Some("MISCCR bit 3 or 13 is set")
    } else {
        (!cx.clocks.reach(super::Block::UsbDevice)).then_some("the controller's clock is gated")
    }
}

impl UsbController {
    /// Passes on the requests that follow from the present state.
    fn signal(&mut self, cx: &mut Context) {
        let Endpoints { endpoint_events, bus_events, .. } = self.endpoints;
        cx.interrupts
            .level(INTERRUPT, endpoint_events & self.endpoint_enables | bus_events & self.bus_enables != 0);
        for (channel, registers) in self.dma.iter().enumerate() {
            let enabled = registers[0] & DMA_ENABLE != 0;
            self.endpoints.uses_dma[channel + 1] = enabled;
            let wanted = enabled && self.endpoints.waiting(channel + 1) > 0;
            cx.dma_requests.set(channel, DMA_SOURCE, wanted);
        }
        if let Some(detail) = self.endpoints.misuse.take() {
            cx.broke(Rule::UsbFifo, || detail.into());
        }
    }
}

impl Device for UsbController {
    fn register_name(&self, offset: u32) -> Option<&'static str> {
        register_name(offset).or_else(|| dma_register(offset).and(Some("EPn_DMA")))
    }

    fn read(&mut self, offset: u32, _: Width, cx: &mut Context) -> u32 {
        let frame = cx.now / timing::FRAME % 2048;
        let value = match offset {
            PWR_REG => return u32::from(self.power) | flag(self.endpoints.in_reset, PWR_RESET_SEEN),
            EP_INT_EN_REG => self.endpoint_enables,
            USB_INT_EN_REG => self.bus_enables,
            FRAME_NUM1_REG => frame as u8,
            FRAME_NUM2_REG => (frame >> 8) as u8,
            _ => match dma_register(offset) {
                Some((endpoint, register)) => self.dma[endpoint][register],
                None => self.endpoints.read(offset),
            },
        };
        self.signal(cx);
        value.into()
    }

    fn write(&mut self, offset: u32, _: Width, value: u32, cx: &mut Context) {
        match (offset, dma_register(offset)) {
            (PWR_REG, _) => self.power = (value & !PWR_RESET_SEEN) as u8,
            (EP_INT_EN_REG, _) => self.endpoint_enables = value as u8,
            (USB_INT_EN_REG, _) => self.bus_enables = value as u8,
            (_, Some((endpoint, register))) => self.dma[endpoint][register] = value as u8,
            _ => self.endpoints.write(offset, value as u8),
        }
        self.signal(cx);
    }

    fn reset(&mut self, cx: &mut Context) {
        let (endpoint_enables, bus_enables) = ((1 << ENDPOINTS) - 1, endpoints::BUS_RESET);
        *self = Self { host: self.host.take(), endpoint_enables, bus_enables, ..Self::default() };
        self.signal(cx);
    }

    fn alarm(&mut self, cx: &mut Context) {
        let Some(host) = self.host.as_mut().filter(|_| self.attached) else { return };
        // A host first waits for the contact to settle, so that is all the time that set-up gets.
        if let Some(fault) = fault(cx).filter(|_| host.has_begun()) {
            return cx.broke(Rule::UsbSetUp, || format!("the host found the pull-up, but {fault}"));
        }
        let time = host.advance(&mut self.endpoints);
        if std::mem::take(&mut self.endpoints.moved_data) {
            cx.stir();
        }
        self.host_free = cx.now + time.map_or(0, from_duration);
        cx.wake_at(time.map_or(NEVER, |_| self.host_free));
        self.signal(cx);
    }

    fn rewired(&mut self, cx: &mut Context) {
        let pulled_up = cx.pins.output(cx.model.wiring().usb_pull_up) == Some(true);
        match self.host.as_mut().filter(|_| pulled_up) {
            Some(host) => {
                if !std::mem::replace(&mut self.attached, true) {
                    host.attach();
                }
                cx.wake_at(self.host_free.max(cx.now));
            }
            None => self.attached = false,
        }
    }
}
