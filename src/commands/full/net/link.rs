//! Joining the network, by the settings or by DHCP, for the length of one command.

use crate::board::{Board, console};
use crate::commands::Failure;
use crate::error::Text;
use crate::{errors, println};
use stepstone_fast::crc::crc32;
use stepstone_hal::dm9000::Dm9000;
use stepstone_hal::time::Instant;
use stepstone_net::{self as net, Addresses, Dotted, EthernetAddress, Ipv4Address, Lease};
use stepstone_storage::settings::Settings;
use ufmt::uwrite;

/// Negotiation takes two or three seconds.
const LINK_TIMEOUT_MS: u32 = 8000;
/// How much of the end of free RAM, which few files reach, goes into a made-up address.
const NOISE_SIZE: u32 = 256 << 10;

errors! {
    enum Error {
        InUse => "the network is in use",
        NoLink => "no link: check the Ethernet cable",
        Mac => "ethaddr must be like 02:00:00:00:00:01",
        Address(what: &'static str, text: Text) => "{} must be like 192.168.1.10, not {}",
    }
}

pub type Network<'a> = net::Network<Dm9000<'a>, Console>;

/// What a command does on the network.
pub type Job<'a> = &'a mut dyn FnMut(&mut Board, &mut Network) -> Result<(), Failure>;

/// The clock and the keyboard.
pub struct Console;

impl net::Board for Console {
    fn now_ms(&self) -> u32 {
        Instant::now().as_ms()
    }

    fn is_interrupted(&mut self) -> bool {
        console::check_interrupt().is_err()
    }

    fn sleep(&mut self) {
        console::sleep();
    }
}

/// Runs `job` with the address in `ipaddr`, or with one from DHCP if there is none or the command `wants_lease`.
pub fn join(board: &mut Board, wants_lease: bool, job: Job) -> Result<(), Failure> {
    let mac = own_mac(board)?;
    // The driver borrows the chip, and the job needs the rest of the board.
    let mut unit = board.cables.ethernet.take().ok_or(Error::InUse)?;
    let outcome = Dm9000::new(&mut unit, mac).map_err(Failure::from).and_then(|chip| {
        await_link(&chip)?;
        let network = &mut Network::new(chip, Console, mac, fresh_number());
        let settings = &mut board.settings;
        let addresses = match if wants_lease { None } else { address(settings, "ipaddr")? } {
            Some(own) => Addresses {
                own,
                netmask: address(settings, "netmask")?,
                gateway: address(settings, "gatewayip")?,
            },
            None => keep_lease(network.take_lease()?, settings)?,
        };
        network.configure(addresses)?;
        job(board, network)
    });
    board.cables.ethernet = Some(unit);
    outcome
}

fn await_link(chip: &Dm9000) -> Result<(), Failure> {
    let start = Instant::now();
    while !chip.has_link() {
        if start.elapsed_ms() > LINK_TIMEOUT_MS {
            return Err(Error::NoLink.into());
        }
        console::check_interrupt()?;
        console::sleep();
    }
    Ok(())
}

/// The network's facts replace the old ones. What to boot is the user's choice, and is only filled in.
fn keep_lease(lease: Lease, settings: &mut Settings) -> Result<Addresses, Failure> {
    let Addresses { own, netmask, gateway } = lease.addresses;
    let server = address(settings, "serverip")?.unwrap_or(lease.server);
    for (name, address) in
        [("ipaddr", Some(own)), ("netmask", netmask), ("gatewayip", gateway), ("serverip", Some(server))]
    {
        match address {
            Some(address) => settings.set(name, &Dotted(address).text())?,
            None => settings.remove(name),
        }
    }
    for (name, value) in [("bootfile", &lease.file), ("rootpath", &lease.root_path)] {
        if let (None, Some(value)) = (settings.get(name), value) {
            settings.set(name, value)?;
        }
    }
    println!("DHCP gave the address {}", Dotted(own));
    Ok(lease.addresses)
}

/// The address in `ethaddr`. The board has no serial number, so without one it makes up a locally administered
/// address. Boards that run the same script need it at the same microsecond, but their SDRAM wakes up differently.
fn own_mac(board: &mut Board) -> Result<EthernetAddress, Failure> {
    let settings = &mut board.settings;
    if settings.get("ethaddr").is_none() {
        let noise = crc32(board.ram.get(board.ram.free().end - NOISE_SIZE, NOISE_SIZE)?);
        let mut text = heapless::String::<17>::new();
        // Six bytes always fit.
        let _ = text.push_str("02:53");
        for byte in (noise ^ fresh_number()).to_be_bytes() {
            let _ = uwrite!(text, ":{:02x}", u32::from(byte));
        }
        settings.set("ethaddr", &text)?;
        println!("Made up ethaddr {}; saveenv keeps it", text.as_str());
    }
    Ok(settings.get("ethaddr").and_then(net::parse_mac).ok_or(Error::Mac)?)
}

/// The address in a setting, if that is set.
pub fn address(settings: &Settings, name: &'static str) -> Result<Option<Ipv4Address>, Failure> {
    settings.get(name).map(|text| parse_address(name, text)).transpose()
}

/// Reads an address that the user gave as `what`.
pub fn parse_address(what: &'static str, text: &str) -> Result<Ipv4Address, Failure> {
    Ok(net::parse_ip(text).ok_or_else(|| Error::Address(what, text.into()))?)
}

/// A number that differs from one command to the next.
pub fn fresh_number() -> u32 {
    Instant::now().as_us() as u32
}
