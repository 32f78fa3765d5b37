//! `dhcp`, `nfs`, `ping` and `tftpboot` against the simulator's own server.

use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;
use stepstone_board_tests::{Board, LOAD_ADDRESS, Setup, kernels, roots};
use stepstone_sim::Fault;
use stepstone_sim::net::{Lossy, Offer, Request, Server};
use tempfile::TempDir;

/// A server with one file, `f`, and the folder that must outlive it.
fn serve(file: &[u8]) -> (Server, TempDir) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("f"), file).unwrap();
    (Server::new(folder.path()).unwrap().with_nfs(folder.path()).unwrap(), folder)
}

fn holds(board: &mut Board, address: u32, file: &[u8]) -> bool {
    board.command("printenv filesize").contains(&format!("={:x}\n", file.len()))
        && board.memory(address, file.len()) == file
}

#[test]
fn a_blank_board_fetches_and_boots_a_kernel_with_one_line() {
    let kernel = kernels::zimage(300_001);
    let (server, _folder) = serve(&kernel);
    let mut board = Board::ready();
    board.plug_network(server);
    assert!(board.clone().boot("tftp f; bootm").runs(&kernel));
    assert!(board.boot("nfs 30000000 10.0.2.2:/f; bootm 30000000").runs(&kernel));
}

#[test]
fn forty_mib_in_512_byte_blocks_arrive_over_a_line_that_loses_and_repeats() {
    let file = kernels::noise(40 << 20);
    let (mut server, _folder) = serve(&file);
    server.tftp.block_size = None;
    let mut board = Board::ready();
    let line = board.plug_network(Lossy::new(server, 1, 0.002, 0.002));
    line.lock().unwrap().network.tftp.announce_size = false;
    assert!(board.command("tftp f").contains("too large for loadaddr"));
    assert!(holds(&mut board, 0x3000_0000, &file) && board.command("echo $fileaddr") == "30000000\n");
    let line = line.lock().unwrap();
    assert!(line.lost > 100 && line.repeated > 100);
}

#[test]
fn a_file_that_would_reach_the_loader_is_stopped_whether_or_not_its_size_is_announced() {
    let file = kernels::noise(0x10001);
    let (server, _folder) = serve(&file);
    let mut board = Board::ready();
    let server = board.plug_network(server);
    for announced in [true, false] {
        server.lock().unwrap().tftp.announce_size = announced;
        board.command("tftp 33deffff f");
        assert!(holds(&mut board, 0x33de_ffff, &file));
        board.refuses("tftp 33df0000 f", "65536 bytes are free");
        board.refuses("install kernel", "download a file first");
    }
    board.refuses("tftp 33f80000 f", "outside free RAM");
    board.refuses("tftp 34000000 f", "outside free RAM");
}

#[test]
fn dhcp_keeps_the_chosen_server_and_file() {
    let (chosen, other) = (Ipv4Addr::new(10, 0, 2, 7), Ipv4Addr::new(10, 0, 2, 9));
    let offer = |next_server, file: &[u8], options| Offer {
        address: Server::LEASE,
        next_server,
        file: file.to_vec(),
        options,
    };
    let file = kernels::noise(3000);
    let (mut server, _folder) = serve(&file);
    server.addresses.extend([chosen, other]);
    let mut board = Setup::default().set("serverip", "10.0.2.7").set("bootfile", "f").prompt();
    let server = board.plug_network(server);
    for offer in [
        offer(other, b"other", vec![]),
        offer(Ipv4Addr::UNSPECIFIED, b"", vec![]),
        offer(other, b"\x0c\x04name\xff", vec![(52, vec![1])]),
    ] {
        server.lock().unwrap().dhcp = Some(offer);
        let log = board.command("dhcp");
        assert!(log.contains("10.0.2.15") && log.contains("Fetching f from 10.0.2.7"), "{log}");
        assert!(holds(&mut board, LOAD_ADDRESS, &file));
        assert_eq!(
            server.lock().unwrap().tftp.requests.split_off(0),
            [Request { server: chosen, file: "f".into() }]
        );
    }

    board.command("setenv bootfile; setenv serverip");
    assert!(!board.command("dhcp").contains("Fetching"), "option 52's field is no name");
    server.lock().unwrap().dhcp = Some(offer(other, b"f", vec![]));
    assert!(!board.command("setenv autoload no; dhcp").contains("Fetching"));
    assert!(board.command("setenv autoload; dhcp").contains("Fetching f from 10.0.2.9"));
}

#[test]
fn without_an_answer_each_step_gives_up_and_says_what_to_check() {
    let (mut server, _folder) = serve(b"");
    server.dhcp = None;
    let mut board = Board::ready();
    board.refuses("dhcp", "check the Ethernet cable");
    board.plug_network(server);
    let start = board.now();
    board.refuses("dhcp", "no DHCP server");
    assert!(board.now() - start < Duration::from_secs(25));

    board.command("setenv ipaddr 10.0.2.20");
    assert!(board.command("ping 10.0.2.2").contains("host 10.0.2.2 is alive"));
    board.refuses("ping 10.0.2.3", "10.0.2.3 does not answer");
    board.refuses("ping example.org", "must be like 192.168.1.10");
    board.refuses("tftp f", "set serverip");
    board.refuses("tftp 10.0.2.2:missing", "no such file; it says \"file not found\"");
    board.refuses("nfs 10.0.2.2:/missing", "no such file");
    board.refuses("nfs 10.0.2.3:/f", "10.0.2.3 does not answer");
    board.refuses("setenv tftpblocksize 9000; tftp 10.0.2.2:f", "tftpblocksize is 8 to 1468");
    board.refuses(
        "setenv netmask 255.255.255.0; setenv gatewayip 10.0.2.1; ping 10.9.9.9",
        "10.0.2.1 does not answer",
    );
    board.refuses("setenv ethaddr ff:ff:ff:ff:ff:ff; ping 10.0.2.2", "ethaddr must be");
}

#[test]
fn ctrl_c_or_a_pulled_cable_leaves_nothing_to_install() {
    let (server, _folder) = serve(&kernels::raw_image(3 << 20));
    let mut board = Board::ready();
    board.plug_network(server);
    let ready = board;
    for (line, pulled) in [("tftp f", false), ("tftp f", true), ("nfs /f", false), ("nfs /f", true)] {
        let (mut board, reason) = (ready.clone(), if pulled { "stopped sending" } else { "Ctrl-C" });
        board.type_line(line);
        board.wait_for("Fetching");
        board.run_for(Duration::from_millis(30)).unwrap();
        if pulled {
            board.unplug_network()
        } else {
            board.send([3])
        }
        let log = board.wait_for_prompt();
        assert!(log.contains(reason), "{log}");
        board.refuses("install kernel", "download a file first");
        assert!(board.flash_log().is_empty());
    }
}

#[test]
fn two_boards_in_step_make_up_different_addresses_and_each_keeps_its_own() {
    let [first, second] = [0, 1].map(|seed| {
        let (server, _folder) = serve(b"");
        let mut board = Setup::default().config(|config| config.seed = seed).prompt();
        board.plug_network(server);
        assert!(board.command("ping 10.0.2.2; saveenv").contains("Made up ethaddr 02:53:"));
        let address = board.command("echo $ethaddr");
        board.restart();
        assert!(board.command("ping 10.0.2.2; echo $ethaddr").ends_with(&address));
        address
    });
    assert_ne!(first, second);
}

#[test]
fn a_dm9000_that_gives_a_wrong_id_at_first_is_still_found() {
    let (server, _folder) = serve(b"found");
    let mut board = Board::ready();
    board.plug_network(server);
    board.inject(Fault::EthernetId(8 + 7)).unwrap();
    board.refuses("tftp f", "no DM9000");
    board.command("tftp f");
    assert!(holds(&mut board, LOAD_ADDRESS, b"found"));
}

#[test]
fn a_root_is_fetched_checked_and_installed_piece_by_piece_by_one_command() {
    let root = roots::jffs2(4400 << 10);
    let (mut server, folder) = serve(&root);
    server.tftp.announce_size = false;
    let mut board = Board::ready();
    board.plug_network(server);
    board.command("netinstall -f root tftp f");
    assert!(board.nand().data(0x56_0000, root.len()) == root);

    // The damage is in the second piece.
    let mut damaged = root.clone();
    damaged[4300 << 10..][..8192].fill(0x55);
    fs::write(folder.path().join("f"), damaged).unwrap();
    board.take_flash_log();
    board.refuses("netinstall root nfs /f", "JFFS2");
    board.refuses("netinstall kernel tftp f", "use install");
    assert!(board.flash_log().is_empty());
}

#[test]
fn a_dhcp_that_never_gets_to_its_file_leaves_no_older_one_to_install() {
    let mut board = Board::ready();
    board.download(&kernels::zimage(9000));
    board.refuses("dhcp zImage", "check the Ethernet cable");
    board.refuses("install kernel", "download a file first");
}
