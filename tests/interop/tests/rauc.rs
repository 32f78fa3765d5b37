//! Debian's `rauc`, with our `system.conf` and back end, on settings that the loader's own code reads and writes.
//!
//! RAUC runs on the host, with a message bus of its own. Two files stand in for the settings' flash.

use std::os::unix::fs::PermissionsExt;
use std::{env, fs};
use stepstone_image::{Builder, NandImage};
use stepstone_interop::{program, run};
use stepstone_io::source::Source;
use stepstone_nand::ecc::Order;
use stepstone_nand::{Geometry, Method, Reader, Writer};
use stepstone_storage::partitions::settings_areas;
use stepstone_storage::settings::{self, SIZE, Settings};
use stepstone_storage::slots::{self, Fault, Slot, Status};
use tempfile::TempDir;

const GEOMETRY: Geometry = Geometry::K9F1G08;

/// Starts RAUC's service for the slot `$1`, and runs `rauc` with the other arguments.
const SESSION: &str = r#"
export DBUS_STARTER_BUS_TYPE=session
rauc --conf system.conf service --override-boot-slot="$1" >service.log 2>&1 &
trap 'kill $!' EXIT
shift
for _ in $(seq 300); do rauc status >/dev/null 2>&1 && break; sleep 0.1; done
rauc "$@"
"#;

struct Unit {
    chip: NandImage,
    folder: TempDir,
}

impl Unit {
    fn new() -> Self {
        let (folder, root) = (TempDir::new().unwrap(), stepstone_build::workspace().join("tools/linux/root"));
        let write = |name: &str, text: String| fs::write(folder.path().join(name), text).unwrap();
        let ours = fs::read_to_string(root.join("etc/rauc/system.conf")).unwrap();
        write("system.conf", ours.replace("=/usr/", &format!("={}/usr/", root.display())));
        write("fw_env.config", format!("copy0 0 {SIZE:#x}\ncopy1 0 {SIZE:#x}\n"));
        for tool in ["fw_printenv", "fw_setenv"] {
            write(tool, format!("#!/bin/sh\nexec /usr/bin/{tool} -c fw_env.config \"$@\"\n"));
            fs::set_permissions(folder.path().join(tool), PermissionsExt::from_mode(0o755)).unwrap();
        }
        Self { chip: Builder::new(GEOMETRY).two_slots().unwrap().finish().unwrap(), folder }
    }

    fn settings(&mut self) -> Settings {
        let mut settings = Settings::new();
        settings::load(&mut self.chip, &mut settings);
        settings
    }

    fn boot(&mut self) -> Slot {
        let mut settings = self.settings();
        slots::choose(&mut self.chip, &mut settings).slot
    }

    fn statuses(&mut self) -> [Status; 2] {
        Slot::BOTH.map(|slot| Status::of(&self.settings(), slot))
    }

    /// Runs `rauc` on a system that was booted from `slot`. Returns its output if it worked.
    fn rauc(&mut self, slot: Slot, arguments: &str) -> Option<String> {
        let copy = |index| self.folder.path().join(format!("copy{index}"));
        for (index, area) in settings_areas(GEOMETRY).into_iter().enumerate() {
            let mut bytes = [0; SIZE];
            Reader::new(&mut self.chip, area).read(&mut bytes).unwrap();
            fs::write(copy(index), bytes).unwrap();
        }
        let done = program("dbus-run-session")
            .args(["--", "sh", "-c", SESSION, "sh", slot.letter()])
            .args(arguments.split(' '))
            .env("PATH", format!("{}:{}", self.folder.path().display(), env::var("PATH").unwrap()))
            .current_dir(&self.folder)
            .output()
            .expect("`make interop` installs dbus-run-session");
        for (index, area) in settings_areas(GEOMETRY).into_iter().enumerate() {
            let method = Method { order: Order::Hard, erase: true, yaffs2: false };
            let mut writer = Writer::new(&mut self.chip, area, SIZE as u32, method).unwrap();
            writer.write(&mut self.chip, &fs::read(copy(index)).unwrap(), &mut |_| true).unwrap();
        }
        done.status.success().then(|| String::from_utf8(done.stdout).unwrap())
    }

    /// What RAUC takes for the slot that boots next, and for the state of A and of B.
    fn seen_by_rauc(&mut self, booted: Slot) -> String {
        let status = self.rauc(booted, "status --output-format=shell").expect("rauc shows the status");
        let script = r#"printf '%s' "$RAUC_BOOT_PRIMARY"
            for name in A B; do for n in $RAUC_SLOTS; do
                eval "[ \"\$RAUC_SLOT_BOOTNAME_$n\" != $name ] || printf ' %s' \"\$RAUC_SLOT_BOOT_STATUS_$n\""
            done; done"#;
        run(program("sh").args(["-c", &(status + script)]))
    }
}

#[test]
fn rauc_takes_a_slot_out_of_use_tries_it_and_confirms_it() {
    let mut unit = Unit::new();
    assert_eq!(unit.seen_by_rauc(Slot::A), "rootfs.0 good good");

    // These two steps are what `rauc install` does before and after it writes.
    unit.rauc(Slot::A, "status mark-bad other").unwrap();
    assert_eq!(unit.statuses(), [Status::Confirmed, Status::Partial]);
    assert_eq!(unit.seen_by_rauc(Slot::A), "rootfs.0 good bad");
    assert_eq!(unit.rauc(Slot::A, "status mark-bad booted"), None, "one slot must be left");
    unit.rauc(Slot::A, "status mark-active other").unwrap();
    unit.rauc(Slot::A, "status mark-good booted").unwrap();
    assert_eq!(unit.statuses(), [Status::Standby, Status::OnTrial { tries: 0, limit: 3 }]);
    assert_eq!(unit.seen_by_rauc(Slot::A), "rootfs.1 good good");

    assert_eq!(unit.boot(), Slot::B);
    unit.rauc(Slot::B, "status mark-good booted").unwrap();
    assert_eq!(unit.statuses(), [Status::Standby, Status::Confirmed]);
}

#[test]
fn rauc_sees_a_rollback_and_can_ask_for_one() {
    let mut unit = Unit::new();
    unit.rauc(Slot::A, "status mark-active other").unwrap();
    assert_eq!([(); 4].map(|()| unit.boot()), [Slot::B, Slot::B, Slot::B, Slot::A]);
    assert_eq!(unit.seen_by_rauc(Slot::A), "rootfs.0 good bad");

    unit.rauc(Slot::A, "status mark-active other").unwrap();
    assert_eq!(unit.boot(), Slot::B);
    unit.rauc(Slot::B, "status mark-active other").unwrap();
    assert_eq!(unit.statuses(), [Status::Confirmed, Status::Dropped(Fault::Unconfirmed)]);
}
