//! The board on the network, for the length of one command.

use crate::board::console;
use crate::commands::Failure;
use crate::error::Text;
use crate::{errors, println};
use smoltcp::phy::{Device, RxToken, TxToken};
use stepstone_hal::dm9000::Dm9000;
use stepstone_hal::peripherals::EthernetUnit;
use stepstone_hal::time::Instant;
use stepstone_net::{self as net, Dotted, EthernetAddress, Ipv4Address, Message, Station};
use stepstone_storage::settings::Settings;
use ufmt::uwrite;

errors! {
    enum Error {
        NoLink => "no link: check the Ethernet cable",
        NoAnswer(host: Dotted) => "{} does not answer: check it, ipaddr and netmask",
        Ethaddr => "ethaddr must be like 02:00:00:00:00:01",
        NotAnAddress(what: Text, text: Text) => "{} must be like 192.168.1.10, not {}",
    }
}

/// Negotiation takes two or three seconds.
const LINK_TIMEOUT_MS: u32 = 8000;
const REPEAT_MS: u32 = 1000;
const ARP_TRIES: u32 = 5;
/// An answer on the local network comes sooner than this, so sleeping starts only afterwards.
const STAY_AWAKE_US: u32 = 2000;
/// The driver has no use for the time.
const ANY_TIME: smoltcp::time::Instant = smoltcp::time::Instant::ZERO;

/// Is told each message for the board, and says whether it was the one awaited.
pub type Listener<'a> = &'a mut dyn FnMut(Station, Message) -> bool;

pub struct Link<'a> {
    chip: Dm9000<'a>,
    pub board: Station,
    last_sent: Instant,
}

impl<'a> Link<'a> {
    /// Starts the chip and waits for the cable. The board has no IP address yet.
    pub fn open(unit: &'a mut EthernetUnit, settings: &mut Settings) -> Result<Self, Failure> {
        let mac = own_mac(settings)?;
        let chip = Dm9000::new(unit, mac)?;
        let start = Instant::now();
        while !chip.has_link() {
            if start.elapsed_ms() > LINK_TIMEOUT_MS {
                return Err(Error::NoLink.into());
            }
            console::check_interrupt()?;
            console::sleep();
        }
        Ok(Self { chip, board: Station { mac, ip: Ipv4Address::UNSPECIFIED }, last_sent: start })
    }

    pub fn send(&mut self, peer: &Station, message: &Message) {
        if let Some(sender) = self.chip.transmit(ANY_TIME) {
            sender.consume(message.frame_len(), |frame| self.board.write(peer, message, frame));
        }
        self.last_sent = Instant::now();
    }

    /// Gives `listener` one message, if there is one, and returns what it said.
    pub fn poll(&mut self, listener: Listener) -> bool {
        let Some((frame, _)) = self.chip.receive(ANY_TIME) else {
            if self.last_sent.elapsed_us() > STAY_AWAKE_US {
                console::sleep();
            }
            return false;
        };
        let mut asker = None;
        let awaited = frame.consume(|frame| {
            self.board.read(frame).is_some_and(|(peer, message)| {
                asker = matches!(message, Message::ArpRequest).then_some(peer);
                listener(peer, message)
            })
        });
        if let Some(peer) = asker {
            self.send(&peer, &Message::ArpReply);
        }
        awaited
    }

    /// Sends `message` once a second until `listener` has its answer. False if it never came.
    pub fn ask(
        &mut self,
        peer: &Station,
        message: &Message,
        tries: u32,
        listener: Listener,
    ) -> Result<bool, Failure> {
        for _ in 0..tries {
            self.send(peer, message);
            let deadline = Instant::now().plus_ms(REPEAT_MS);
            while !deadline.has_passed() {
                console::check_interrupt()?;
                if self.poll(listener) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Finds where to send frames for `ip`: to its owner, or to the gateway if it is on another network.
    pub fn find(&mut self, ip: Ipv4Address, settings: &Settings) -> Result<Station, Failure> {
        let netmask = address(settings, "netmask")?.map_or(0, Ipv4Address::to_bits);
        let remote = (ip.to_bits() ^ self.board.ip.to_bits()) & netmask != 0;
        let hop = address(settings, "gatewayip")?.filter(|_| remote).unwrap_or(ip);
        let mut found = Station { ip, ..Station::BROADCAST };
        let mut listener = |peer: Station, message: Message| {
            found.mac = peer.mac;
            matches!(message, Message::ArpReply) && peer.ip == hop
        };
        if !self.ask(
            &Station { ip: hop, ..Station::BROADCAST },
            &Message::ArpRequest,
            ARP_TRIES,
            &mut listener,
        )? {
            return Err(Error::NoAnswer(Dotted(hop)).into());
        }
        Ok(found)
    }
}

/// The address in `ethaddr`. The board has no serial number, so without one it makes up a locally administered
/// address from the microsecond at which it was first needed.
fn own_mac(settings: &mut Settings) -> Result<EthernetAddress, Failure> {
    if settings.get("ethaddr").is_none() {
        let mut text = heapless::String::<17>::new();
        // Six bytes always fit.
        let _ = text.push_str("02:53");
        for byte in super::fresh_number().to_be_bytes() {
            let _ = uwrite!(text, ":{:02x}", u32::from(byte));
        }
        settings.set("ethaddr", &text)?;
        println!("Made up ethaddr {}; saveenv keeps it", text.as_str());
    }
    settings.get("ethaddr").and_then(net::parse_mac).ok_or_else(|| Error::Ethaddr.into())
}

/// The address in a setting, if that is set.
pub fn address(settings: &Settings, name: &str) -> Result<Option<Ipv4Address>, Failure> {
    settings.get(name).map(|text| parse_address(name, text)).transpose()
}

/// Reads an address that the user gave as `what`.
pub fn parse_address(what: &str, text: &str) -> Result<Ipv4Address, Failure> {
    net::parse_ip(text).ok_or_else(|| Error::NotAnAddress(what.into(), text.into()).into())
}
