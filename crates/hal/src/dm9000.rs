//! The DM9000 Ethernet controller on bank 4, polled, as a `smoltcp` device.

use crate::dm9000_ports::{ports, set_address, write};
use crate::peripherals::EthernetUnit;
use crate::register::Register;
use crate::time::{delay_us, wait_until};
use core::marker::PhantomData;
use smoltcp::phy::{Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::time::Instant;
use smoltcp::wire::EthernetAddress;
use ufmt::{Formatter, uDisplay, uWrite};
use zerocopy::IntoBytes;

// The chip's registers, each followed by the bits that are used.
const NCR: u8 = 0x00;
/// With MAC loop-back, which keeps frames away while the reset runs.
const NCR_RESET: u8 = 0x03;
const NSR: u8 = 0x01;
const NSR_LINK: u8 = 0x40;
const TCR: u8 = 0x02;
const TCR_SEND: u8 = 0x01;
const RCR: u8 = 0x05;
/// Receive, and drop frames that are too long or fail their CRC.
const RCR_RECEIVE: u8 = 0x31;
const MAR7: u8 = 0x1D;
const MAR7_BROADCAST: u8 = 0x80;
const GPCR: u8 = 0x1E;
const GPCR_PHY_POWER_IS_OUTPUT: u8 = 0x01;
/// Zero powers the PHY.
const GPR: u8 = 0x1F;
const VID: u8 = 0x28;
const DAVICOM_9000: [u8; 4] = [0x46, 0x0A, 0x00, 0x90];
/// The first reads of the ID are sometimes wrong. Linux's driver tries this often.
const ID_TRIES: usize = 8;
/// Looks at the receive buffer without moving on.
const MRCMDX: u8 = 0xF0;
const MRCMD: u8 = 0xF2;
const MWCMD: u8 = 0xF8;
const TXPLL: u8 = 0xFC;
const TXPLH: u8 = 0xFD;
const ISR: u8 = 0xFE;
/// Writing it clears it.
const ISR_RECEIVED: u8 = 0x01;
const IMR: u8 = 0xFF;
/// The buffers' pointers wrap round. All interrupts stay masked.
const IMR_WRAP: u8 = 0x80;

/// The bits of the receive buffer's first byte that say whether a frame is there.
const MARK: u8 = 0x03;
/// The marks. Any other means that we have lost our place in the buffer.
const NO_FRAME: u8 = 0;
const FRAME: u8 = 1;
/// In a frame's first halfword: every status bit but "multicast".
const RECEIVE_ERRORS: u16 = 0xBF00;

const MAX_FRAME: usize = 1514;
/// The chip passes frames with a VLAN tag, and their CRC.
const MAX_RECEIVED: usize = 1522;
const RESET_US: u32 = 100;
/// The B version needs this long after its PHY is powered.
const PHY_POWER_US: u32 = 1000;
/// Enough for 16 collisions at 10 Mbit/s.
const SEND_TIMEOUT_US: u32 = 400_000;

/// No DM9000 answers on bank 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotFound;

impl uDisplay for NotFound {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        f.write_str("this board has no DM9000")
    }
}

/// A frame that starts 2 bytes into a word, so that what follows its 14-byte header is aligned.
#[repr(C, align(4))]
struct Buffer {
    _skew: u16,
    halfwords: [u16; MAX_RECEIVED / 2],
}

/// The running controller. Dropping it stops the receiver and keeps the link up.
pub struct Dm9000<'a> {
    mac: EthernetAddress,
    /// The chip has announced frames, and we have not yet seen the last of them.
    announced: bool,
    received: Buffer,
    _unit: PhantomData<&'a mut EthernetUnit>,
}

impl<'a> Dm9000<'a> {
    /// Resets the chip and powers its PHY. The link takes some seconds to come up, the first time.
    pub fn new(_unit: &'a mut EthernetUnit, mac: EthernetAddress) -> Result<Self, NotFound> {
        if !(0..ID_TRIES).any(|_| (VID..).zip(DAVICOM_9000).all(|(index, byte)| read(index) == byte)) {
            return Err(NotFound);
        }
        start(mac);
        Ok(Self {
            mac,
            announced: false,
            received: Buffer { _skew: 0, halfwords: [0; _] },
            _unit: PhantomData,
        })
    }

    /// Whether a cable leads to something.
    pub fn has_link(&self) -> bool {
        read(NSR) & NSR_LINK != 0
    }

    /// Moves the next sound frame into `received`, and returns its length.
    ///
    /// The CRC stays on as padding, since QEMU leaves no room for it in frames of 61 to 63 bytes.
    fn fetch(&mut self) -> Option<usize> {
        // The DM9000A's buffer must be left alone until the chip announces a frame. The announcement is cleared
        // first, so that a frame that comes after our last look makes a new one.
        if !self.announced {
            if read(ISR) & ISR_RECEIVED == 0 {
                return None;
            }
            write(ISR, ISR_RECEIVED);
        }
        // The first read gives what was fetched before the frame came.
        read(MRCMDX);
        let mark = ports().data.read() as u8 & MARK;
        self.announced = mark != NO_FRAME;
        if !self.announced {
            return None;
        }
        ports().index.write(MRCMD.into());
        let (status, length) = (ports().data.read(), usize::from(ports().data.read()));
        match self.received.halfwords.get_mut(..length.div_ceil(2)) {
            Some(halfwords) if mark == FRAME => {
                read_halfwords(&ports().data, halfwords);
                (status & RECEIVE_ERRORS == 0).then_some(length)
            }
            _ => {
                start(self.mac);
                self.announced = false;
                None
            }
        }
    }
}

impl Drop for Dm9000<'_> {
    fn drop(&mut self) {
        finish_sending();
        write(RCR, 0);
    }
}

impl Device for Dm9000<'_> {
    type RxToken<'t>
        = Received<'t>
    where
        Self: 't;
    type TxToken<'t>
        = Sender<'t>
    where
        Self: 't;

    fn receive(&mut self, _: Instant) -> Option<(Received<'_>, Sender<'_>)> {
        let length = self.fetch()?;
        Some((Received(self.received.halfwords.as_bytes().get(..length)?), Sender(PhantomData)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sender<'_>> {
        Some(Sender(PhantomData))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.max_transmission_unit = MAX_FRAME;
        capabilities
    }
}

/// A frame that has arrived.
pub struct Received<'a>(&'a [u8]);

impl RxToken for Received<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, take: F) -> R {
        take(self.0)
    }
}

/// The right to send one frame of at most 1514 bytes. The chip pads short ones.
pub struct Sender<'a>(PhantomData<&'a mut EthernetUnit>);

impl TxToken for Sender<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = [0u16; MAX_FRAME / 2];
        let result = fill(&mut frame.as_mut_bytes()[..length]);
        finish_sending();
        ports().index.write(MWCMD.into());
        for &halfword in frame.iter().take(length.div_ceil(2)) {
            ports().data.write(halfword);
        }
        write(TXPLL, length as u8);
        write(TXPLH, (length >> 8) as u8);
        write(TCR, TCR_SEND);
        result
    }
}

fn start(mac: EthernetAddress) {
    write(GPCR, GPCR_PHY_POWER_IS_OUTPUT);
    write(GPR, 0);
    delay_us(PHY_POWER_US);
    // The maker's notes ask for two resets. Neither touches the PHY.
    for _ in 0..2 {
        write(NCR, NCR_RESET);
        delay_us(RESET_US);
        write(NCR, 0);
    }
    set_address(mac.0);
    write(MAR7, MAR7_BROADCAST);
    write(IMR, IMR_WRAP);
    write(RCR, RCR_RECEIVE);
}

/// A frame that never leaves is a lost frame, which every protocol above expects.
fn finish_sending() {
    wait_until(SEND_TIMEOUT_US, || read(TCR) & TCR_SEND == 0).ok();
}

/// Half of a download's time is spent here, so the loop counts only once for every eight reads.
#[inline(never)]
#[cfg_attr(target_os = "none", optimize(speed))]
fn read_halfwords(port: &Register<u16>, halfwords: &mut [u16]) {
    let (groups, rest) = halfwords.as_chunks_mut::<8>();
    for group in groups {
        for halfword in group {
            *halfword = port.read();
        }
    }
    for halfword in rest {
        *halfword = port.read();
    }
}

fn read(index: u8) -> u8 {
    ports().index.write(index.into());
    ports().data.read() as u8
}
