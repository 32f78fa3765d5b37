//! Where Linux's `fw_printenv` and `fw_setenv` find the settings.

use super::SIZE;
use crate::partitions::{Area, Role, Table, settings_areas};
use ufmt::{Formatter, uDisplay, uWrite, uwrite};

/// Shows as the text of `/etc/fw_env.config` for a table.
#[derive(Clone, Copy, Debug)]
pub struct FwEnvConfig<'a>(pub &'a Table<'a>);

impl uDisplay for FwEnvConfig<'_> {
    fn fmt<W: uWrite + ?Sized>(&self, f: &mut Formatter<'_, W>) -> Result<(), W::Error> {
        let geometry = self.0.geometry();
        f.write_str("# device offset size block blocks\n")?;
        for copy in settings_areas(geometry) {
            let areas = self.0.partitions().iter().map(|partition| partition.area);
            let holds =
                |area: &Area| area.role != Role::Kernel && area.start <= copy.start && copy.end <= area.end;
            match areas.enumerate().find(|(_, area)| holds(area)) {
                Some((index, area)) => uwrite!(
                    f,
                    "/dev/mtd{} {:#x} {:#x} {:#x} {}\n",
                    index,
                    copy.start - area.start,
                    SIZE as u32,
                    geometry.block_size(),
                    geometry.block_at(copy.end - copy.start).0
                )?,
                None => uwrite!(f, "# mtdparts hides the copy at {:#x} from Linux\n", copy.start)?,
            }
        }
        Ok(())
    }
}
