//! Files over a plain cable: XMODEM, YMODEM and Kermit on the serial line, and DNW on USB.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

pub mod dnw;
pub mod kermit;
mod line;
pub mod modem;
