//! The Ethernet, SD and USB sockets, the SPI header and the EEPROM. What is plugged in stays through resets.

#[cfg(test)]
mod tests;

use super::Machine;
use crate::net::Network;
use crate::wires::block::Block;
use crate::{SdCard, SpiPeer, UsbHost};
use std::sync::{Arc, Mutex};

impl Machine {
    /// Plugs in the Ethernet cable, and returns a handle on the network. Snapshots share it.
    pub fn plug_network<N: Network + 'static>(&mut self, network: N) -> Arc<Mutex<N>> {
        let network = Arc::new(Mutex::new(network));
        self.set_network(Some(network.clone()));
        network
    }

    /// Pulls the Ethernet cable.
    pub fn unplug_network(&mut self) {
        self.set_network(None);
    }

    fn set_network(&mut self, network: Option<Arc<Mutex<dyn Network>>>) {
        self.board.cx.block = Block::Ethernet;
        self.board.devices.ethernet.set_network(network, &mut self.board.cx);
    }

    /// Puts a card in the SD socket, or with `None` takes it out.
    pub fn set_card(&mut self, card: Option<SdCard>) {
        self.board.devices.sd.set_card(card, &mut self.board.cx);
    }

    /// Makes the SD controller report a wrong CRC for every reply, as Linux's driver says that real ones can.
    pub fn spoil_sd_reply_checks(&mut self) {
        self.board.devices.sd.doubts_every_reply = true;
    }

    /// The card in the SD socket.
    pub fn card(&self) -> Option<&SdCard> {
        self.board.devices.sd.card.as_ref()
    }

    /// The device on SPI channel 0 or 1. The first call plugs it in.
    pub fn spi(&mut self, channel: usize) -> &mut SpiPeer {
        self.board.devices.spi.channels[channel].peer.get_or_insert_default()
    }

    /// The PC on the USB cable. The first call plugs it in.
    pub fn usb_host(&mut self) -> &mut UsbHost {
        self.board.devices.usb_device.host.get_or_insert_default();
        // This also wakes the host, to send whatever the caller is about to queue.
        self.board.with_device(Block::UsbDevice, |usb, cx| usb.rewired(cx));
        self.board.devices.usb_device.host.get_or_insert_default()
    }

    /// The EEPROM's contents.
    pub fn eeprom(&mut self) -> &mut [u8] {
        &mut self.board.devices.i2c.eeprom.bytes
    }
}
