//! USB: downloads by DNW, as the factory's loaders take them.

use crate::board::Board;
use crate::board::console::{self, Hex, Progress};
use crate::commands::arrived;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use stepstone_hal::time::{Instant, delay_ms};
use stepstone_hal::usb::Bus;
use stepstone_transfer::dnw::{self, Header};
use usb_device::class_prelude::*;
use usb_device::device::{UsbDevice, UsbDeviceBuilder, UsbRev, UsbVidPid};
use usb_device::endpoint::EndpointDirection;

errors! {
    enum Error {
        NoEndpoints => "the USB controller lacks the endpoints for DNW",
        TimedOut => "timed out waiting for the sender: check the USB cable",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "dnw",
        usage: "dnw [ADDRESS]",
        help: "download a file over USB\nWithout ADDRESS it goes where the sender says, or to loadaddr if that is not free RAM.",
        run: |board, args| download(board, args, 0),
    },
    Command {
        name: "usbslave",
        usage: "usbslave [1 [ADDRESS]]",
        help: "the same as dnw",
        run: |board, args| {
            if matches!(args.get(0), None | Some("0" | "1")) {
                download(board, args, 1)
            } else {
                Err(args.misuse())
            }
        },
    },
];

const VENDOR_CLASS: u8 = 0xFF;
const PACKET: usize = 64;
/// Time enough to find the file on the host.
const START_TIMEOUT_MS: u32 = 120_000;
const STALL_TIMEOUT_MS: u32 = 5000;
/// Packets of one transfer come much closer than this, so sleeping starts only afterwards.
const STAY_AWAKE_US: u32 = 2000;
/// Lets the host finish, with an empty packet perhaps, before the board leaves the bus.
const LINGER_MS: u32 = 20;
/// Bytes between two looks at the console.
const PIECE: usize = 16 << 10;

fn download(board: &mut Board, args: &Args, first: usize) -> Result<(), Failure> {
    args.at_most(first + 1)?;
    let chosen = args.optional_hex(first)?;
    let usual = board.start_download(chosen);
    let (address, length) = {
        let bus = UsbBusAllocator::new(Bus::new(&mut board.cables.usb, &mut board.cables.usb_pull_up));
        let mut receiver = Receiver::attach(&bus).ok_or(Error::NoEndpoints)?;
        println!("Waiting for a DNW sender on USB, such as stepstone dnw FILE");

        let mut header = [0; dnw::HEADER_LEN];
        receiver.fill(&mut header, START_TIMEOUT_MS)?;
        let Header { mut address, length } = Header::parse(header)?;
        if chosen.is_some() {
            address = usual;
        } else if board.ram.get(address, length).is_err() {
            println!("The sender's address {} is not free RAM: using loadaddr", Hex(address));
            address = usual;
        }
        let data = board.ram.get_mut(address, length)?;
        let mut progress = Progress::new("Receiving", length);
        for (index, piece) in data.chunks_mut(PIECE).enumerate() {
            progress.update((index * PIECE) as u32)?;
            receiver.fill(piece, STALL_TIMEOUT_MS)?;
        }
        let mut trailer = [0; dnw::TRAILER_LEN];
        receiver.fill(&mut trailer, STALL_TIMEOUT_MS)?;
        delay_ms(LINGER_MS);
        dnw::verify(data, trailer)?;
        (address, length)
    };
    arrived(board, address, length)
}

/// The factory's one interface.
struct Interface<'a, 'b> {
    number: InterfaceNumber,
    to_host: EndpointIn<'a, Bus<'b>>,
    from_host: EndpointOut<'a, Bus<'b>>,
}

impl<'b> UsbClass<Bus<'b>> for Interface<'_, 'b> {
    fn get_configuration_descriptors(&self, writer: &mut DescriptorWriter) -> usb_device::Result<()> {
        writer.interface(self.number, VENDOR_CLASS, 0, 0)?;
        writer.endpoint(&self.to_host)?;
        writer.endpoint(&self.from_host)
    }
}

/// The host's packets as a stream of bytes.
struct Receiver<'a, 'b> {
    device: UsbDevice<'a, Bus<'b>>,
    interface: Interface<'a, 'b>,
    packet: [u8; PACKET],
    /// The part of `packet` that has not been taken.
    unread: core::ops::Range<usize>,
}

impl<'a, 'b> Receiver<'a, 'b> {
    fn attach(bus: &'a UsbBusAllocator<Bus<'b>>) -> Option<Self> {
        let interface = Interface {
            number: bus.interface(),
            to_host: bulk(bus, dnw::IN_ENDPOINT)?,
            from_host: bulk(bus, dnw::OUT_ENDPOINT)?,
        };
        let builder = UsbDeviceBuilder::new(bus, UsbVidPid(dnw::VENDOR_ID, dnw::PRODUCT_ID));
        let device = builder.usb_rev(UsbRev::Usb200).device_class(VENDOR_CLASS).self_powered(true).build();
        Some(Self { device, interface, packet: [0; PACKET], unread: 0..0 })
    }

    fn fill(&mut self, mut bytes: &mut [u8], timeout_ms: u32) -> Result<(), Failure> {
        while !bytes.is_empty() {
            if self.unread.is_empty() {
                self.unread = 0..self.next_packet(timeout_ms)?;
            }
            let (head, rest) = bytes.split_at_mut(bytes.len().min(self.unread.len()));
            head.copy_from_slice(&self.packet[self.unread.start..][..head.len()]);
            self.unread.start += head.len();
            bytes = rest;
        }
        Ok(())
    }

    /// Serves the host's requests until a packet with data comes, and returns its length.
    fn next_packet(&mut self, timeout_ms: u32) -> Result<usize, Failure> {
        let start = Instant::now();
        let mut active = start;
        loop {
            if self.device.poll(&mut [&mut self.interface]) {
                active = Instant::now();
            }
            if let Ok(length @ 1..) = self.interface.from_host.read(&mut self.packet) {
                return Ok(length);
            }
            console::check_interrupt()?;
            if start.elapsed_ms() > timeout_ms {
                return Err(Error::TimedOut.into());
            } else if active.elapsed_us() > STAY_AWAKE_US {
                console::sleep();
            }
        }
    }
}

fn bulk<'a, 'b, D: EndpointDirection>(
    bus: &'a UsbBusAllocator<Bus<'b>>,
    address: u8,
) -> Option<usb_device::endpoint::Endpoint<'a, Bus<'b>, D>> {
    bus.alloc(Some(address.into()), EndpointType::Bulk, PACKET as u16, 0).ok()
}
