//! A PC at the other end of the USB cable. It enumerates the board as Linux and Windows do, and
//! then sends whatever bulk data it is given, at the speed of a full-speed bus.
//!
//! Not modelled: data toggles, damaged packets, suspend, and IN transfers other than control.

use std::collections::VecDeque;
use std::time::Duration;

/// From the pull-up to the first reset.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// The reset itself and the recovery that a device is allowed.
const RESET: Duration = Duration::from_millis(20);
/// The pause between requests, which is also all that a device gets to take its address.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(2);
/// The standard's limit for each packet of a request.
const PATIENCE: Duration = Duration::from_millis(500);
/// Token, handshake, CRC and gaps, in byte times.
const PACKET_OVERHEAD: usize = 13;
const ADDRESS: u8 = 7;

const TO_HOST: u8 = 0x80;
const SET_ADDRESS: u8 = 5;
const GET_DESCRIPTOR: u8 = 6;
const SET_CONFIGURATION: u8 = 9;
const DEVICE: u8 = 1;
const CONFIGURATION: u8 = 2;
const STRING: u8 = 3;
const ENDPOINT: u8 = 5;
const BULK: u8 = 2;
const ENGLISH: u16 = 0x0409;

/// Why a device did not take or give a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    NotYet,
    Stall,
    Silence,
}

/// One packet's exchange, as a device sees it.
pub(crate) enum Token<'a> {
    Setup(&'a [u8]),
    Out(u8, &'a [u8]),
    /// From the control endpoint.
    In,
}

/// The device's side of the cable.
pub(crate) trait Function {
    fn bus_reset(&mut self);
    /// Returns the data for an IN token, and nothing for the others.
    fn exchange(&mut self, address: u8, token: Token) -> Result<Vec<u8>, Refusal>;
}

/// What enumeration found.
#[derive(Clone, Debug, Default)]
pub struct UsbDevice {
    /// The device descriptor.
    pub descriptor: Vec<u8>,
    /// The configuration descriptor, with its interfaces and endpoints.
    pub configuration: Vec<u8>,
    /// The product's name, if it could be read.
    pub product: String,
}

impl UsbDevice {
    /// The vendor and product numbers.
    pub fn id(&self) -> (u16, u16) {
        let number = |at: usize| u16::from_le_bytes([self.descriptor[at], self.descriptor[at + 1]]);
        (number(8), number(10))
    }

    /// The packet size of a bulk endpoint.
    pub fn packet_size(&self, endpoint: u8) -> Option<usize> {
        let mut rest = &self.configuration[..];
        loop {
            match *rest {
                [_, ENDPOINT, address, BULK, size @ 1..=64, 0, ..] if address == endpoint => {
                    return Some(size.into());
                }
                [length @ 1..=255, ..] => rest = rest.get(length.into()..)?,
                _ => return None,
            }
        }
    }
}

/// The steps of enumeration, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Step {
    #[default]
    Debounce,
    FirstReset,
    /// Asks for 64 bytes of the device descriptor, but takes only one packet.
    Peek,
    SecondReset,
    SetAddress,
    Device,
    ConfigurationLength,
    Configuration,
    Product,
    Configure,
    Configured,
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Setup,
    Data,
    Status,
}

/// The simulated PC.
#[derive(Clone, Default)]
pub struct UsbHost {
    step: Step,
    stage: Stage,
    address: u8,
    answer: Vec<u8>,
    waited: Duration,
    device: UsbDevice,
    transfers: VecDeque<(u8, VecDeque<u8>)>,
    failure: Option<String>,
}

impl UsbHost {
    /// Queues a bulk transfer to `endpoint`, for as soon as a device is configured.
    pub fn send(&mut self, endpoint: u8, bytes: &[u8]) {
        self.transfers.push_back((endpoint, bytes.to_vec().into()));
    }

    /// How many queued bytes the board has not yet taken.
    pub fn unsent(&self) -> usize {
        self.transfers.iter().map(|(_, bytes)| bytes.len()).sum()
    }

    /// Drops all that is unsent, as when the sending program is stopped.
    pub fn cancel(&mut self) {
        self.transfers.clear();
    }

    /// The device, once it is configured. It stays readable after the board has detached.
    pub fn device(&self) -> Option<&UsbDevice> {
        (self.step == Step::Configured).then_some(&self.device)
    }

    /// Why the host gave up on the device, if it did.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// A device has raised its pull-up.
    pub(crate) fn attach(&mut self) {
        *self = Self { transfers: std::mem::take(&mut self.transfers), ..Self::default() };
    }

    /// Whether the wait after the pull-up is over, or has at least been started.
    pub(crate) fn has_begun(&self) -> bool {
        self.step != Step::Debounce
    }

    /// Makes one move, and returns how long it takes; `None` when there is nothing to do.
    pub(crate) fn advance(&mut self, function: &mut dyn Function) -> Option<Duration> {
        if self.failure.is_some() {
            return None;
        }
        let (time, next) = match self.step {
            Step::Debounce => (DEBOUNCE, Step::FirstReset),
            Step::FirstReset => (RESET, Step::Peek),
            Step::SecondReset => (RESET, Step::SetAddress),
            Step::Configured if self.transfers.is_empty() => return None,
            Step::Configured => return self.bulk(function).map_err(|why| self.failure = Some(why)).ok(),
            _ => return self.control(function).map_err(|why| self.failure = Some(why)).ok(),
        };
        if matches!(self.step, Step::FirstReset | Step::SecondReset) {
            function.bus_reset();
        }
        self.step = next;
        Some(time)
    }

    fn bulk(&mut self, function: &mut dyn Function) -> Result<Duration, String> {
        let (endpoint, bytes) = &mut self.transfers[0];
        let size =
            self.device.packet_size(*endpoint).ok_or_else(|| format!("no bulk OUT endpoint {endpoint}"))?;
        let packet: Vec<u8> = bytes.iter().take(size).copied().collect();
        match function.exchange(self.address, Token::Out(*endpoint, &packet)) {
            Ok(_) => drop(bytes.drain(..packet.len())),
            Err(Refusal::NotYet) => {}
            Err(refusal) => return Err(format!("endpoint {endpoint}: {refusal:?}")),
        }
        if bytes.is_empty() {
            self.transfers.pop_front();
        }
        Ok(bus_time(packet.len()))
    }

    /// The current step's request: code, value, index and the length of the answer.
    fn request(&self) -> (u8, [u8; 2], u16, u16) {
        let (device, configuration) = (&self.device.descriptor, &self.device.configuration);
        match self.step {
            Step::Peek => (GET_DESCRIPTOR, [0, DEVICE], 0, 64),
            Step::SetAddress => (SET_ADDRESS, [ADDRESS, 0], 0, 0),
            Step::Device => (GET_DESCRIPTOR, [0, DEVICE], 0, 18),
            Step::ConfigurationLength => (GET_DESCRIPTOR, [0, CONFIGURATION], 0, 9),
            Step::Configuration => (GET_DESCRIPTOR, [0, CONFIGURATION], 0, 255),
            Step::Product => (GET_DESCRIPTOR, [device[15], STRING], ENGLISH, 255),
            _ => (SET_CONFIGURATION, [configuration[5], 0], 0, 0),
        }
    }

    fn control(&mut self, function: &mut dyn Function) -> Result<Duration, String> {
        let (code, value, index, length) = self.request();
        let direction = if length > 0 { TO_HOST } else { 0 };
        let setup = [[direction, code], value, index.to_le_bytes(), length.to_le_bytes()];
        let token = match self.stage {
            Stage::Setup => Token::Setup(setup.as_flattened()),
            Stage::Status if length > 0 => Token::Out(0, &[]),
            Stage::Data | Stage::Status => Token::In,
        };
        // Control packets are spaced out, as they are behind a real host's other traffic.
        let time = bus_time(64);
        let packet = match function.exchange(self.address, token) {
            Ok(packet) => packet,
            Err(Refusal::NotYet) if self.waited < PATIENCE => {
                self.waited += time;
                return Ok(time);
            }
            // A host does without a name that it cannot read.
            Err(_) if self.step == Step::Product => {
                (self.step, self.stage, self.answer) = (Step::Configure, Stage::Setup, Vec::new());
                self.waited = Duration::ZERO;
                return Ok(BETWEEN_REQUESTS);
            }
            Err(refusal) => {
                return Err(format!(
                    "enumeration failed at {:?}: {refusal:?} after {:02x?}",
                    self.step, self.answer
                ));
            }
        };
        self.waited = Duration::ZERO;
        self.answer.extend(&packet);
        let full_packet = self.device.descriptor.get(7).is_some_and(|&size| packet.len() == size.into());
        self.stage = match self.stage {
            Stage::Setup if length > 0 => Stage::Data,
            Stage::Data if full_packet && self.answer.len() < length.into() => Stage::Data,
            Stage::Setup | Stage::Data => Stage::Status,
            Stage::Status => {
                self.stage = Stage::Setup;
                return self.finish_request().map(|()| BETWEEN_REQUESTS);
            }
        };
        Ok(time)
    }

    fn finish_request(&mut self) -> Result<(), String> {
        let answer = std::mem::take(&mut self.answer);
        self.step = match (self.step, &answer[..]) {
            (Step::Peek, [18, DEVICE, _, _, _, _, _, 8 | 16 | 32 | 64, ..]) => {
                self.device.descriptor = answer;
                Step::SecondReset
            }
            (Step::SetAddress, []) => {
                self.address = ADDRESS;
                Step::Device
            }
            (Step::Device, [18, DEVICE, ..]) if answer.len() == 18 => {
                self.device.descriptor = answer;
                Step::ConfigurationLength
            }
            (Step::ConfigurationLength, [9, CONFIGURATION, ..]) if answer.len() == 9 => Step::Configuration,
            (Step::Configuration, &[9, CONFIGURATION, total @ 9..=255, 0, ..])
                if answer.len() == total.into() =>
            {
                self.device.configuration = answer;
                if self.device.descriptor[15] == 0 { Step::Configure } else { Step::Product }
            }
            (Step::Product, [length, STRING, text @ ..]) if answer.len() == usize::from(*length) => {
                let units: Vec<u16> = text.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
                self.device.product = String::from_utf16_lossy(&units);
                Step::Configure
            }
            (Step::Configure, []) => Step::Configured,
            (step, _) => return Err(format!("enumeration failed at {step:?}: the answer was {answer:02x?}")),
        };
        Ok(())
    }
}

/// The time of a packet of `bytes` at 12 Mbit/s.
fn bus_time(bytes: usize) -> Duration {
    Duration::from_nanos((bytes + PACKET_OVERHEAD) as u64 * 8000 / 12)
}
