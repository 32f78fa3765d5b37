//! Ethernet: `dhcp`, `netinstall`, `nfs`, `ping` and `tftpboot`.

mod install;
mod link;

use super::incoming::{self, Incoming, Origin, Reader};
use crate::board::Board;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use alloc::string::String;
use link::{Network, address, fresh_number, parse_address};
use stepstone_hal::memory::SDRAM;
use stepstone_io::number;
use stepstone_io::text::split_once;
use stepstone_net::tftp::Options;
use stepstone_net::{self as net, Dotted, Ipv4Address, nfs, tftp};
use stepstone_storage::settings::Settings;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "dhcp",
        usage: "dhcp [ADDRESS] [[SERVER:]FILE]",
        help: "get an IP address, then download as tftpboot does\nIt keeps serverip and bootfile if they are set. autoload=no skips the download.",
        run: dhcp,
    },
    install::COMMAND,
    Command {
        name: "nfs",
        usage: "nfs [ADDRESS] [[SERVER:]PATH]",
        help: "download a file by NFS, version 3 over UDP\nThe defaults are those of tftpboot.",
        run: |board, args| download(board, args, Protocol::Nfs),
    },
    Command { name: "ping", usage: "ping HOST", help: "see whether an IP address answers", run: ping },
    Command {
        name: "tftpboot",
        usage: "tftpboot [ADDRESS] [[SERVER:]FILE]",
        help: "download a file by TFTP\nThe defaults are loadaddr, serverip and bootfile. Without ipaddr it asks DHCP first.",
        run: |board, args| download(board, args, Protocol::Tftp),
    },
];

/// The range of ports that no service has.
const DYNAMIC_PORTS: u16 = 0xC000;

errors! {
    enum Error {
        NoFile => "name a file, or set bootfile",
        NoServer => "set serverip to the server's address",
    }
}

#[derive(Clone, Copy)]
enum Protocol {
    Tftp,
    Nfs,
}

/// A file on a server.
struct Served<'a> {
    protocol: Protocol,
    /// `[SERVER:]FILE`, or `None` for `bootfile`.
    name: Option<&'a str>,
}

fn dhcp(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (address, file) = address_and_file(args)?;
    let autoload = !board.settings.get("autoload").is_some_and(|value| value.starts_with('n'));
    let has_file = |board: &Board| file.is_some() || autoload && board.settings.get("bootfile").is_some();
    if has_file(board) {
        // If no lease comes, an older download must not pass for this one.
        board.start_download(address);
    }
    link::join(board, true, &mut |_, _| Ok(()))?;
    // The lease may have named one.
    if has_file(board) { download(board, args, Protocol::Tftp) } else { Ok(()) }
}

fn ping(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let host = parse_address("HOST", args.word(0)?)?;
    link::join(board, false, &mut |_, network| Ok(network.ping(host)?))?;
    println!("host {} is alive", Dotted(host));
    Ok(())
}

fn download(board: &mut Board, args: &Args, protocol: Protocol) -> Result<(), Failure> {
    let (address, name) = address_and_file(args)?;
    incoming::download(board, &Served { protocol, name }, address)
}

/// A lone argument is an address if it can be one, and else a file's name.
fn address_and_file<'a>(args: &'a Args) -> Result<(Option<u32>, Option<&'a str>), Failure> {
    args.at_most(2)?;
    Ok(match args.get(0) {
        Some(file) if args.len() == 1 && number::hex(file).is_none_or(|number| number < SDRAM as u32) => {
            (None, Some(file))
        }
        _ => (args.optional_hex(0)?, args.get(1)),
    })
}

impl Origin for Served<'_> {
    fn open(&self, board: &mut Board, reader: Reader) -> Result<(), Failure> {
        link::join(board, false, &mut |board, network: &mut Network| {
            // DHCP may have just told these.
            let (server, name) = self.server_and_name(&board.settings)?;
            println!("Fetching {} from {}", name.as_str(), Dotted(server));
            // A new port each time keeps out the tail of an earlier transfer.
            let fresh = fresh_number();
            match self.protocol {
                Protocol::Tftp => {
                    let link = &mut network.connect(server, fresh as u16 | DYNAMIC_PORTS)?;
                    reader(board, &mut tftp::File::open(link, &name, tftp_options(&board.settings))?)
                }
                Protocol::Nfs => {
                    let port = nfs::CLIENT_PORTS.start + fresh as u16 % nfs::CLIENT_PORTS.len() as u16;
                    reader(board, &mut nfs::File::open(&mut network.connect(server, port)?, &name, fresh)?)
                }
            }
        })
    }
}

impl Served<'_> {
    fn server_and_name(&self, settings: &Settings) -> Result<(Ipv4Address, String), Failure> {
        let file = self.name.or(settings.get("bootfile")).ok_or(Error::NoFile)?;
        Ok(match split_once(file, b':').and_then(|(server, name)| Some((net::parse_ip(server)?, name))) {
            Some((server, name)) => (server, name.into()),
            None => (address(settings, "serverip")?.ok_or(Error::NoServer)?, file.into()),
        })
    }
}

fn tftp_options(settings: &Settings) -> Options {
    let option =
        |name, default| settings.get(name).map_or(default, |text| number::decimal(text).unwrap_or(0));
    Options {
        block_size: option("tftpblocksize", Options::FAST.block_size),
        window_size: option("tftpwindowsize", Options::FAST.window_size),
    }
}

impl Incoming for tftp::File<'_> {
    fn size(&self) -> Option<u32> {
        self.size()
    }

    fn read(&mut self, into: &mut [u8]) -> Result<usize, Failure> {
        Ok(self.read(into)?)
    }
}

impl Incoming for nfs::File<'_> {
    fn size(&self) -> Option<u32> {
        Some(self.size())
    }

    fn read(&mut self, into: &mut [u8]) -> Result<usize, Failure> {
        Ok(self.read(into)?)
    }
}
