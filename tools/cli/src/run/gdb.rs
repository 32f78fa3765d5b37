//! The board as a target for gdb.

use super::ending::End;
use super::session::{Event, Session};
use anyhow::{Context, Result, anyhow};
use arm920t::Watch;
use gdbstub::common::Signal;
use gdbstub::stub::state_machine::GdbStubStateMachine as State;
use gdbstub::stub::{DisconnectReason, GdbStub, SingleThreadStopReason as Reason};
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep,
    SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{
    Breakpoints, BreakpointsOps, HwBreakpoint, HwBreakpointOps, HwWatchpoint, HwWatchpointOps, SwBreakpoint,
    SwBreakpointOps, WatchKind,
};
use gdbstub::target::ext::monitor_cmd::{ConsoleOutput, MonitorCmd, MonitorCmdOps, outputln};
use gdbstub::target::{Target, TargetError, TargetResult};
use gdbstub_arch::arm::{ArmBreakpointKind, Armv4t, reg::ArmCoreRegs};
use std::convert::Infallible;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

/// How often a wait for gdb looks whether the user has quit.
const GLANCE: Duration = Duration::from_millis(50);

struct Board<'a, 'b> {
    session: &'a mut Session<'b>,
    stepping: bool,
    watches: Vec<(Watch, WatchKind)>,
    /// The broken rule that the board is stopped at.
    broke: Option<End>,
    /// How the run ended, once it has.
    end: Option<End>,
}

/// Lets gdb drive the session. Returns how the run ended, or nothing if gdb detached and it is to go on.
pub fn serve(session: &mut Session, port: u16) -> Result<Option<End>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .with_context(|| format!("cannot listen on port {port}"))?;
    session.remark(&format!("waiting for gdb: target remote {}", listener.local_addr()?));
    listener.set_nonblocking(true)?;
    let stream = loop {
        match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(GLANCE),
            accepted => break accepted?.0,
        }
        if let Some(end) = session.stand_by() {
            return Ok(Some(end));
        }
    };
    drop(listener);
    session.is_debugged = true;
    let end =
        Board { session, stepping: false, watches: Vec::new(), broke: None, end: None }.converse(stream);
    session.is_debugged = false;
    end
}

impl Board<'_, '_> {
    fn converse(mut self, stream: TcpStream) -> Result<Option<End>> {
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(GLANCE))?;
        let mut state = GdbStub::new(stream).run_state_machine(&mut self);
        loop {
            state = match state.map_err(|error| anyhow!("gdb: {error}"))? {
                State::Idle(mut idle) => {
                    let mut byte = [0];
                    match idle.borrow_conn().read_exact(&mut byte) {
                        Ok(()) => idle.incoming_data(&mut self, byte[0]),
                        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                            match self.session.stand_by() {
                                None => Ok(idle.into()),
                                end => return Ok(end),
                            }
                        }
                        Err(_) => return Ok(self.broke.or(Some(End::Quit))),
                    }
                }
                State::Running(mut running) => match self.advance()? {
                    Some(reason) => running.report_stop(&mut self, reason),
                    None => match poll(running.borrow_conn()) {
                        Ok(byte) => running.incoming_data(&mut self, byte),
                        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(running.into()),
                        Err(_) => return Ok(Some(End::Quit)),
                    },
                },
                State::CtrlCInterrupt(interrupt) => {
                    interrupt.interrupt_handled(&mut self, Some(Reason::Signal(Signal::SIGINT)))
                }
                State::Disconnected(mut gone) => {
                    let killed = matches!(gone.get_reason(), DisconnectReason::Kill);
                    if killed {
                        // gdb waits for an answer that the stub does not give. It may also have left already.
                        _ = gone.borrow_conn().write_all(b"$OK#9a");
                    }
                    return Ok(self.end.or(self.broke).or(killed.then_some(End::Quit)));
                }
            };
        }
    }

    /// Runs a step or a slice, and says why the board stopped if it did.
    fn advance(&mut self) -> Result<Option<Reason<u32>>> {
        self.broke = None;
        Ok(match if self.stepping { self.session.step()? } else { self.session.slice()? } {
            Event::Nothing => self.stepping.then_some(Reason::DoneStep),
            Event::Breakpoint => Some(Reason::SwBreak(())),
            Event::Watchpoint(addr) => {
                let hit =
                    self.watches.iter().find(|(watch, _)| addr.wrapping_sub(watch.address) < watch.length);
                Some(Reason::Watch {
                    tid: (),
                    kind: hit.map_or(WatchKind::ReadWrite, |&(_, kind)| kind),
                    addr,
                })
            }
            // The board stays as it is, to be looked at.
            Event::End(End::Broke(violation)) => {
                self.session.diagnose(&violation);
                self.broke = Some(End::Broke(violation));
                Some(Reason::Signal(Signal::SIGSEGV))
            }
            Event::End(end) => Some(Reason::Exited(self.end.insert(end).status())),
        })
    }
}

/// A byte from gdb, without waiting for one.
fn poll(stream: &mut TcpStream) -> std::io::Result<u8> {
    let mut byte = [0];
    stream.set_nonblocking(true)?;
    let read = stream.read_exact(&mut byte);
    stream.set_nonblocking(false)?;
    read.map(|()| byte[0])
}

impl Target for Board<'_, '_> {
    type Arch = Armv4t;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, Armv4t, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadBase for Board<'_, '_> {
    fn read_registers(&mut self, registers: &mut ArmCoreRegs) -> TargetResult<(), Self> {
        let cpu = self.session.machine.cpu();
        let [r @ .., sp, lr, pc]: [u32; 16] = std::array::from_fn(|index| cpu.register(index));
        *registers = ArmCoreRegs { r, sp, lr, pc, cpsr: cpu.cpsr() };
        Ok(())
    }

    fn write_registers(&mut self, registers: &ArmCoreRegs) -> TargetResult<(), Self> {
        let cpu = self.session.machine.cpu_mut();
        for (index, value) in
            registers.r.into_iter().chain([registers.sp, registers.lr, registers.pc]).enumerate()
        {
            cpu.set_register(index, value);
        }
        cpu.set_cpsr(registers.cpsr);
        Ok(())
    }

    fn read_addrs(&mut self, address: u32, bytes: &mut [u8]) -> TargetResult<usize, Self> {
        match self.session.machine.debug_read(address, bytes) {
            0 if !bytes.is_empty() => Err(TargetError::NonFatal),
            read => Ok(read),
        }
    }

    fn write_addrs(&mut self, address: u32, bytes: &[u8]) -> TargetResult<(), Self> {
        let written = self.session.machine.debug_write(address, bytes);
        if written == bytes.len() { Ok(()) } else { Err(TargetError::NonFatal) }
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

// A board has no signals, so any that gdb passes back are dropped.
impl SingleThreadResume for Board<'_, '_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.stepping = false;
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Board<'_, '_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.stepping = true;
        Ok(())
    }
}

impl Breakpoints for Board<'_, '_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

// Neither kind changes memory, so both work in NOR and on code that has yet to be copied into place.
impl SwBreakpoint for Board<'_, '_> {
    fn add_sw_breakpoint(&mut self, address: u32, _: ArmBreakpointKind) -> TargetResult<bool, Self> {
        self.session.machine.cpu_mut().add_breakpoint(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u32, _: ArmBreakpointKind) -> TargetResult<bool, Self> {
        Ok(self.session.machine.cpu_mut().remove_breakpoint(address))
    }
}

impl HwBreakpoint for Board<'_, '_> {
    fn add_hw_breakpoint(&mut self, address: u32, kind: ArmBreakpointKind) -> TargetResult<bool, Self> {
        self.add_sw_breakpoint(address, kind)
    }

    fn remove_hw_breakpoint(&mut self, address: u32, kind: ArmBreakpointKind) -> TargetResult<bool, Self> {
        self.remove_sw_breakpoint(address, kind)
    }
}

fn watch(address: u32, length: u32, kind: WatchKind) -> Watch {
    Watch { address, length, reads: kind != WatchKind::Write, writes: kind != WatchKind::Read }
}

impl HwWatchpoint for Board<'_, '_> {
    fn add_hw_watchpoint(&mut self, address: u32, length: u32, kind: WatchKind) -> TargetResult<bool, Self> {
        let watch = watch(address, length, kind);
        self.watches.push((watch, kind));
        self.session.machine.cpu_mut().add_watch(watch);
        Ok(true)
    }

    fn remove_hw_watchpoint(
        &mut self,
        address: u32,
        length: u32,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let watch = watch(address, length, kind);
        self.watches.retain(|&(other, _)| other != watch);
        Ok(self.session.machine.cpu_mut().remove_watch(watch))
    }
}

impl MonitorCmd for Board<'_, '_> {
    fn handle_monitor_cmd(&mut self, command: &[u8], mut out: ConsoleOutput<'_>) -> Result<(), Infallible> {
        let answer = super::monitor::obey(self.session, &String::from_utf8_lossy(command));
        for line in answer.unwrap_or_else(|error| vec![format!("{error:#}")]) {
            outputln!(out, "{line}");
        }
        Ok(())
    }
}
