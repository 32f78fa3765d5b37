//! Ethernet: `dhcp`, `ping` and `tftpboot`.

mod link;

use crate::board::Board;
use crate::board::console::Progress;
use crate::commands::arrived;
use crate::commands::{Args, Command, Failure};
use crate::{errors, println};
use link::{Link, address, parse_address};
use stepstone_hal::memory::SDRAM;
use stepstone_hal::time::Instant;
use stepstone_io::text::split_once;
use stepstone_net::dhcp::{self, Lease, Step};
use stepstone_net::tftp::{Download, Options};
use stepstone_net::{self as net, Dotted, Ipv4Address, Message, Station};
use stepstone_storage::settings::Settings;

errors! {
    enum Error {
        NotAlive(host: Dotted) => "host {} is not alive",
        NoFile => "name a file, or set bootfile",
        NoServer => "set serverip to the TFTP server's address",
        NoDhcp => "no DHCP server answers: set ipaddr and serverip instead",
    }
}

pub const COMMANDS: &[Command] = &[
    Command {
        name: "dhcp",
        usage: "dhcp [ADDRESS] [[SERVER:]FILE]",
        help: "get an IP address, then download as tftpboot does\nIt keeps serverip and bootfile if they are set. autoload=no skips the download.",
        run: dhcp,
    },
    Command { name: "ping", usage: "ping HOST", help: "see whether an IP address answers", run: ping },
    Command {
        name: "tftpboot",
        usage: "tftpboot [ADDRESS] [[SERVER:]FILE]",
        help: "download a file by TFTP\nThe defaults are loadaddr, serverip and bootfile. Without ipaddr it asks DHCP first.",
        run: tftp,
    },
];

/// Each a second apart. Some servers probe for three seconds before they offer an address.
const DHCP_TRIES: u32 = 20;
const PING_TRIES: u32 = 5;
/// The range of ports that no service has.
const DYNAMIC_PORTS: u16 = 0xC000;

fn dhcp(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (_, file) = address_and_file(args)?;
    take_lease(&mut Link::open(&mut board.cables.ethernet, &mut board.settings)?, &mut board.settings)?;
    let autoload = !board.settings.get("autoload").is_some_and(|value| value.starts_with('n'));
    if file.is_some() || autoload && board.settings.get("bootfile").is_some() {
        tftp(board, args)
    } else {
        Ok(())
    }
}

fn ping(board: &mut Board, args: &Args) -> Result<(), Failure> {
    args.at_most(1)?;
    let ip = parse_address("HOST", args.word(0)?)?;
    let mut link = Link::open(&mut board.cables.ethernet, &mut board.settings)?;
    take_address(&mut link, &mut board.settings)?;
    let host = link.find(ip, &board.settings)?;
    let number = fresh_number() as u16;
    let mut listener = |peer: Station, message: Message| matches!(message, Message::EchoReply(n) if n == number && peer.ip == ip);
    if !link.ask(&host, &Message::EchoRequest(number), PING_TRIES, &mut listener)? {
        return Err(Error::NotAlive(Dotted(ip)).into());
    }
    println!("host {} is alive", Dotted(ip));
    Ok(())
}

fn tftp(board: &mut Board, args: &Args) -> Result<(), Failure> {
    let (target, file) = address_and_file(args)?;
    let target = board.start_download(target);
    let length = {
        let room = board.ram.room(target)?;
        let mut link = Link::open(&mut board.cables.ethernet, &mut board.settings)?;
        take_address(&mut link, &mut board.settings)?;
        let settings = &board.settings;
        let (server, name) = server_and_name(file, settings)?;
        let option = |name, default| {
            settings.get(name).map_or(default, |text| stepstone_io::number::decimal(text).unwrap_or(0))
        };
        let options = Options {
            block_size: option("tftpblocksize", Options::FAST.block_size),
            window_size: option("tftpwindowsize", Options::FAST.window_size),
        };
        let mut download = Download::new(name, room, options)?;
        println!("Fetching {} from {}", name, Dotted(server));
        let server = link.find(server, settings)?;
        fetch(&mut link, &server, &mut download)?;
        download.received()
    };
    arrived(board, target, length as u32)
}

/// A lone argument is an address if it can be one, and else a file's name.
fn address_and_file<'a>(args: &'a Args) -> Result<(Option<u32>, Option<&'a str>), Failure> {
    args.at_most(2)?;
    Ok(match args.get(0) {
        Some(file)
            if args.len() == 1
                && stepstone_io::number::hex(file).is_none_or(|number| number < SDRAM as u32) =>
        {
            (None, Some(file))
        }
        _ => (args.optional_hex(0)?, args.get(1)),
    })
}

fn server_and_name<'a>(
    file: Option<&'a str>,
    settings: &'a Settings,
) -> Result<(Ipv4Address, &'a str), Failure> {
    let file = file.or(settings.get("bootfile")).ok_or(Error::NoFile)?;
    if let Some(named) =
        split_once(file, b':').and_then(|(server, name)| Some((net::parse_ip(server)?, name)))
    {
        return Ok(named);
    }
    Ok((address(settings, "serverip")?.ok_or(Error::NoServer)?, file))
}

/// Runs a download to its end. The server is told if we give up, so that it stops sending.
fn fetch(link: &mut Link, server: &Station, download: &mut Download) -> Result<(), Failure> {
    // A new port each time keeps out the tail of an earlier transfer.
    let port = fresh_number() as u16 | DYNAMIC_PORTS;
    let mut progress = Progress::new("Receiving", 0);
    let mut then = Instant::now().as_ms();
    let mut outcome = Ok(());
    loop {
        if let Some((to, payload)) = download.outgoing() {
            link.send(server, &Message::Udp { from: port, to, payload });
        }
        if outcome.is_err() || download.is_finished() {
            return outcome;
        }
        let mut received = Ok(());
        link.poll(&mut |peer, message| {
            if let Message::Udp { from, to, payload } = message
                && (peer.ip, to) == (server.ip, port)
            {
                received = download.receive(from, payload);
            }
            false
        });
        let now = Instant::now().as_ms();
        if received.is_err() || now != then {
            let ticked = received.and(download.tick(now.wrapping_sub(then)));
            outcome =
                ticked.map_err(Failure::from).and_then(|()| Ok(progress.update(download.received() as u32)?));
            then = now;
        }
        if outcome.is_err() {
            download.cancel();
        }
    }
}

/// Gives the board the address in `ipaddr`, or else one from DHCP.
fn take_address(link: &mut Link, settings: &mut Settings) -> Result<(), Failure> {
    match address(settings, "ipaddr")? {
        Some(ip) => link.board.ip = ip,
        None => take_lease(link, settings)?,
    }
    Ok(())
}

fn take_lease(link: &mut Link, settings: &mut Settings) -> Result<(), Failure> {
    let mut client = dhcp::Client::new(link.board.mac, fresh_number());
    let mut bound = None;
    for _ in 0..DHCP_TRIES {
        let request =
            Message::Udp { from: dhcp::CLIENT_PORT, to: dhcp::SERVER_PORT, payload: &client.request() };
        link.ask(&Station::BROADCAST, &request, 1, &mut |_, message| {
            let Message::Udp { to: dhcp::CLIENT_PORT, payload, .. } = message else { return false };
            let step = client.receive(payload);
            if let Some(Step::Bound(lease)) = &step {
                bound = Some(keep_lease(lease, settings).map(|()| lease.address));
            }
            step.is_some()
        })?;
        if let Some(address) = bound {
            link.board.ip = address?;
            println!("DHCP gave the address {}", Dotted(link.board.ip));
            return Ok(());
        }
    }
    Err(Error::NoDhcp.into())
}

/// The network's facts replace the old ones. What to boot is the user's choice, and is only filled in.
fn keep_lease(lease: &Lease, settings: &mut Settings) -> Result<(), Failure> {
    let server = address(settings, "serverip")?.unwrap_or(lease.server);
    let facts = [
        ("ipaddr", Some(lease.address)),
        ("netmask", lease.netmask),
        ("gatewayip", lease.gateway),
        ("serverip", Some(server)),
    ];
    for (name, address) in facts {
        match address {
            Some(address) => settings.set(name, &Dotted(address).text())?,
            None => settings.remove(name),
        }
    }
    if let (None, Some(file)) = (settings.get("bootfile"), lease.file) {
        settings.set("bootfile", file)?;
    }
    Ok(())
}

/// A number that differs from one command to the next.
fn fresh_number() -> u32 {
    Instant::now().as_us() as u32
}
