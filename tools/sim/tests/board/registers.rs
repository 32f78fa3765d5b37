//! Addresses from the manual.

pub const SDRAM: u32 = 0x3000_0000;
/// SDRAM that is clear of the test programs.
pub const BUFFER: u32 = 0x3100_0000;

pub const BWSCON: u32 = 0x4800_0000;
pub const BANKCON0: u32 = 0x4800_0004;
pub const BANKCON6: u32 = 0x4800_001C;
pub const REFRESH: u32 = 0x4800_0024;
pub const BANKSIZE: u32 = 0x4800_0028;
pub const MRSRB6: u32 = 0x4800_002C;

pub const SRCPND: u32 = 0x4A00_0000;
pub const INTMOD: u32 = 0x4A00_0004;
pub const INTMSK: u32 = 0x4A00_0008;
pub const INTPND: u32 = 0x4A00_0010;
pub const INTOFFSET: u32 = 0x4A00_0014;
pub const SUBSRCPND: u32 = 0x4A00_0018;
pub const INTSUBMSK: u32 = 0x4A00_001C;

pub const DISRC: u32 = 0x4B00_0000;
pub const DISRCC: u32 = 0x4B00_0004;
pub const DIDST: u32 = 0x4B00_0008;
pub const DCON: u32 = 0x4B00_0010;
pub const DMASKTRIG: u32 = 0x4B00_0020;

pub const LOCKTIME: u32 = 0x4C00_0000;
pub const MPLLCON: u32 = 0x4C00_0004;
pub const CLKCON: u32 = 0x4C00_000C;
pub const CLKDIVN: u32 = 0x4C00_0014;

pub const NFCONF: u32 = 0x4E00_0000;
pub const NFCONT: u32 = 0x4E00_0004;
pub const NFCMMD: u32 = 0x4E00_0008;
pub const NFADDR: u32 = 0x4E00_000C;
pub const NFDATA: u32 = 0x4E00_0010;
pub const NFSTAT: u32 = 0x4E00_0020;
pub const NFMECC0: u32 = 0x4E00_002C;

pub const ULCON0: u32 = 0x5000_0000;
pub const UCON0: u32 = 0x5000_0004;
pub const UTRSTAT0: u32 = 0x5000_0010;
pub const UERSTAT0: u32 = 0x5000_0014;
pub const UFSTAT0: u32 = 0x5000_0018;
pub const UTXH0: u32 = 0x5000_0020;
pub const URXH0: u32 = 0x5000_0024;
pub const UBRDIV0: u32 = 0x5000_0028;
pub const UCON2: u32 = 0x5000_8004;

pub const TCFG0: u32 = 0x5100_0000;
pub const TCON: u32 = 0x5100_0008;
pub const TCNTB0: u32 = 0x5100_000C;
pub const TCMPB0: u32 = 0x5100_0010;
pub const TCNTO0: u32 = 0x5100_0014;
pub const TCNTB1: u32 = 0x5100_0018;

pub const WTCON: u32 = 0x5300_0000;
pub const WTCNT: u32 = 0x5300_0008;

pub const IICSTAT: u32 = 0x5400_0004;
pub const IICDS: u32 = 0x5400_000C;

pub const GPACON: u32 = 0x5600_0000;
pub const GPBCON: u32 = 0x5600_0010;
pub const GPBDAT: u32 = 0x5600_0014;
pub const GPDUP: u32 = 0x5600_0038;
pub const GPGCON: u32 = 0x5600_0060;
pub const GPGDAT: u32 = 0x5600_0064;
pub const GPGUP: u32 = 0x5600_0068;
pub const GPHCON: u32 = 0x5600_0070;
pub const MISCCR: u32 = 0x5600_0080;
pub const EXTINT1: u32 = 0x5600_008C;
pub const EINTMASK: u32 = 0x5600_00A4;
pub const EINTPEND: u32 = 0x5600_00A8;
pub const GSTATUS2: u32 = 0x5600_00B4;
pub const GSTATUS3: u32 = 0x5600_00B8;

pub const ALMDATE: u32 = 0x5700_0060;
pub const ALMMON: u32 = 0x5700_0064;
