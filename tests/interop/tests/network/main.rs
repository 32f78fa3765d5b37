//! The board's network commands against real servers, and the simulator's NFS server against real Linux.

mod namespace;

use namespace::{Bench, HOST};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};
use stepstone_board_tests::{LOAD_ADDRESS, Setup, kernels, roots};
use stepstone_interop::{linux, program, run, system};
use stepstone_manual::{Page, Runner};
use stepstone_shell::ERROR_PREFIX;
use stepstone_sim::NandPart;
use stepstone_sim::net::Server;

/// The manual's block for this file that has `word` in it.
fn manuals_block(word: &str) -> String {
    let page = Page::read("docs/cables.md".into());
    let mut blocks = page.blocks_for(Runner::File("tests/interop/tests/network/main.rs"));
    blocks.find(|block| block.text.contains(word)).unwrap().text.clone()
}

/// Starts a server, and waits until `probe` works.
#[expect(clippy::zombie_processes, reason = "it ends with its namespace")]
fn serve(server: &mut Command, probe: &[&str]) {
    server.stdout(Stdio::null()).spawn().expect("`make interop` installs it");
    for _ in 0..600 {
        if program(probe[0]).args(&probe[1..]).output().unwrap().status.success() {
            return;
        }
        thread::sleep(Duration::from_millis(100));
    }
    panic!("{server:?} has not started");
}

#[test]
fn dnsmasq_serves_the_board_over_a_line_that_loses_and_repeats() {
    let Some(mut bench) = Bench::enter() else { return };
    let (folder, file) = (tempfile::tempdir().unwrap(), kernels::noise(200 * 1468));
    fs::write(folder.path().join("zImage"), &file).unwrap();
    let mut dnsmasq = program("dnsmasq");
    dnsmasq
        .args(["--no-daemon", "--conf-file=/dev/null", "--port=0", "--leasefile-ro", "--interface=tap0"])
        .args(["--dhcp-range=192.168.24.40,192.168.24.40", "--dhcp-boot=zImage", "--enable-tftp"])
        .args([
            "--dhcp-option=option:root-path,/srv/root",
            "--dhcp-option=option:router,192.168.24.2,192.168.24.3",
        ])
        .arg(format!("--tftp-root={}", folder.path().display()));
    serve(&mut dnsmasq, &["grep", "--quiet", ":0043 ", "/proc/net/udp"]);

    let log = bench.command("dhcp");
    assert!(
        log.contains("address 192.168.24.40") && log.contains(&format!("Fetching zImage from {HOST}")),
        "{log}"
    );
    assert!(!log.contains(ERROR_PREFIX) && bench.board.memory(LOAD_ADDRESS, file.len()) == file, "{log}");
    assert!(bench.command("echo $rootpath $gatewayip").contains("/srv/root 192.168.24.2"));
    assert!(bench.command(&format!("ping {HOST}")).contains("is alive"));
    assert!(bench.command("tftp missing").contains("no such file; it says \"file /"));
    assert!(bench.command("tftp 33dff000 zImage").contains("file too large"));
    assert!(bench.has_lost_and_repeated());
}

/// Its files live in memory, since serving a folder needs privileges that a user's namespace lacks.
const GANESHA: &str = "
    NFS_CORE_PARAM { Protocols = 3; Enable_NLM = false; Enable_RQUOTA = false; }
    NFSV4 { Graceless = true; RecoveryRoot = /run; }
    NFS_KRB5 { Active_krb5 = false; }
    MEM { Inode_Size = 2097152; }
    EXPORT { Export_Id = 1; Path = /work/nfs_root; Access_Type = RW; PrivilegedPort = true; Squash = None; FSAL { Name = MEM; } }
";

#[test]
fn ganesha_serves_the_board_over_a_line_that_loses_and_repeats() {
    let Some(mut bench) = Bench::enter() else { return };
    let file = kernels::noise(500_001);
    fs::write("/run/file", &file).and_then(|()| fs::write("/run/ganesha.conf", GANESHA)).unwrap();
    // rpcbind insists on becoming another user, and the namespace has none.
    serve(program("fakeroot").args(["rpcbind", "-f"]), &["rpcinfo", "-p", HOST]);
    let fetch = |path: &str| format!("nfs 30000000 {HOST}:{path}");
    bench.command("setenv ipaddr 192.168.24.40");
    assert!(bench.command(&fetch("/work/nfs_root/uImage")).contains("offers no NFS version 3 over UDP"));

    let export = format!("nfs://{HOST}/work/nfs_root");
    let options = ["-F", "-f", "/run/ganesha.conf", "-L", "/run/ganesha.log", "-p", "/run/ganesha.pid"];
    serve(program("ganesha.nfsd").args(options), &["nfs-ls", &export]);
    run(program("nfs-cp").args(["/run/file", &format!("{export}/uImage")]));
    let log = bench.command(&fetch("/work/nfs_root/uImage"));
    assert!(log.contains("500001 bytes") && bench.board.memory(0x3000_0000, file.len()) == file, "{log}");
    for (path, reason) in [
        ("/work/nfs_root/missing", "no such file"),
        ("/work/nfs_root/no/folder", "no such file"),
        ("/work/nfs_root/", "a directory"),
        ("/home/uImage", "exports no such directory"),
    ] {
        let log = bench.command(&fetch(path));
        assert!(log.contains(reason), "{log}");
    }
    assert!(bench.has_lost_and_repeated());
}

#[test]
fn linux_takes_an_update_from_a_web_server_over_a_line_that_loses_and_repeats() {
    let (kernel, root) = (system::kernel(), system::read("root.jffs2"));
    let Some(mut bench) = Bench::enter_with(|loader| {
        let setup = linux::setup(NandPart::K9F1G08, "root=/dev/mtdblock3 rootfstype=jffs2 rw quiet");
        setup.program(loader).two_slots().install("kernel_a", &kernel).install("root_a", &root).start()
    }) else {
        return;
    };
    let folder = "/run/2";
    fs::create_dir(folder).unwrap();
    fs::write("/run/2/kernel", kernel).and_then(|()| fs::write("/run/2/root", root)).unwrap();
    run(program("sh").args(["-c", "sha256sum kernel root >SHA256SUMS"]).current_dir(folder));
    serve(
        program("busybox").args(["httpd", "-f", "-h", "/run", "-p", &format!("{HOST}:8000")]),
        &["grep", "--quiet", ":1F40 ", "/proc/net/tcp"],
    );

    system::wait_for_shell(&mut bench.board);
    system::command(&mut bench.board, "ifconfig eth0 192.168.24.40 && sleep 2");
    let log = bench.run_to(system::PROMPT, &format!("update http://{HOST}:8000/absent"));
    assert!(log.contains("404") && log.contains("cannot fetch"), "{log}");
    let log = bench.run_to(system::PROMPT, &format!("update http://{HOST}:8000/2"));
    assert!(log.contains("Slot B is on trial") && bench.has_lost_and_repeated(), "{log}");
    assert!(system::reboot(&mut bench.board).contains("Slot B is confirmed"));
}

#[test]
fn linux_comes_by_nfs_and_runs_its_root_over_nfs_as_the_manual_says() {
    let recipe = manuals_block("nfsroot");
    for transport in ["tcp", "udp"] {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        run(program("cp").arg("--archive").arg(system::file("root").join(".")).arg(root));
        fs::create_dir_all(root.join("boot"))
            .and_then(|()| fs::write(root.join("boot/uImage"), system::kernel()))
            .unwrap();
        let mut board = Setup::default().prompt();
        board.plug_network(Server::new(root).unwrap().with_nfs(root).unwrap());
        let recipe = recipe.replace(",tcp", &format!(",{transport}"));
        let (set_up, boot) = recipe.trim().rsplit_once('\n').unwrap();
        set_up.lines().for_each(|line| drop(board.command(line)));
        board.type_line(boot);
        assert!(system::wait_for_shell(&mut board).contains(system::UP));
        assert!(
            system::command(&mut board, "grep 10.0.2.2:/ /proc/mounts")
                .contains(&format!("proto={transport}"))
        );

        let busybox = fs::read(root.join("bin/busybox")).unwrap();
        for line in [
            "mkdir /a && cp /bin/busybox /a/b && chmod 700 /a/b && mv /a /c",
            "cd /c && ln -s b link && echo one > d && echo two > d && echo three >> d && mkdir e && rm -r e",
            "for i in 1 2 3 4 5 6 7 8 9; do echo $i > $i; done; rm 5 && sync",
        ] {
            system::command(&mut board, line);
        }
        assert!(fs::read(root.join("c/link")).unwrap() == busybox && !root.join("a").exists());
        assert_eq!(fs::read_to_string(root.join("c/d")).unwrap(), "two\nthree\n");
        assert!(system::command(&mut board, "echo *").contains("1 2 3 4 6 7 8 9 b d link"));
        let many = root.join("many");
        fs::create_dir(&many).unwrap();
        (0..500).for_each(|number| fs::write(many.join(number.to_string()), "").unwrap());
        assert!(system::command(&mut board, "set -- /many/*; echo $# files").contains("500 files"));
    }
}

#[test]
fn a_root_larger_than_ram_installs_by_tftp_in_one_command() {
    // Erased pages are not programmed, which keeps this short.
    let folder = tempfile::tempdir().unwrap();
    let root = [roots::jffs2(128 << 10), vec![0xff; 64 << 20], roots::jffs2(128 << 10)].concat();
    fs::write(folder.path().join("root"), &root).unwrap();
    let mut board = Setup::default().prompt();
    board.plug_network(Server::new(folder.path()).unwrap());
    board.refuses("tftp root", "netinstall");
    board.command(manuals_block("netinstall").trim());
    assert!(board.nand().data(0x56_0000, root.len()) == root);
}
