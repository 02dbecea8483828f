//! The loop around the CPU: hardware events, interrupts, HALT and the observer.
//!
//! Invariant: observing a run never changes it. The same program reaches the same state at the same clock however it
//! is watched, stopped and resumed.

use super::board::{Computer, Intercepted, Report};
use super::{DisplayWrite, Fault, Fetches, Interrupt, Layer, Limit, Machine, Moment, Observer, Stop, Store};
use crate::isa::{Control, CycleKind};
use crate::picture::Screenshot;
use crate::program::{Address, TStates};

impl Machine {
    /// Runs until the limit, until the observer stops it, or until a fault.
    pub fn run(&mut self, limit: Limit, observer: &mut (impl Observer + ?Sized)) -> Result<Stop, Fault> {
        loop {
            if let Some(fault) = self.computer.board.fault() {
                return Err(fault.clone());
            }
            if std::mem::take(&mut self.state.stop_requested) {
                return Ok(Stop::Requested);
            }
            if self.cpu.halted && !self.state.is_reported {
                self.state.is_reported = true;
                observer.halt(self);
                continue;
            }
            self.computer.board.follow_interrupt_mode(self.cpu.interrupt_mode);
            if let Some(length) = self.attend_to_hardware() {
                observer.frame(self, TStates(length.into()));
                continue;
            }
            if self.computer.board.clock.frame() < limit.frame
                && let Some(at) = self.computer.board.interrupt.take_raised()
            {
                observer.interrupt_raised(self, at);
                continue;
            }
            if !self.set_deadline(limit) {
                return Ok(Stop::Limit);
            }
            if self.computer.board.is_bus_held() {
                self.wait_for_bus();
            } else if self.computer.board.interrupt.is_active() && self.cpu.accepts_interrupt() {
                let interrupt = self.accept_interrupt();
                observer.interrupt(self, &interrupt);
            } else if self.cpu.halted {
                self.stay_halted();
            } else {
                self.run_instructions(observer);
            }
            self.report_accesses(observer);
        }
    }

    /// Moves on to frame T-state `t`, in this frame or else the next, with the CPU standing still. The time that
    /// passes is not counted in the clock. `t` must lie inside the frame.
    pub fn skip_to(&mut self, t: u32) {
        let before = self.computer.board.clock.moment(self.computer.board.clock.now());
        if t < self.computer.board.clock.now() {
            self.stand_still_until(u32::MAX);
        }
        self.stand_still_until(t);
        self.computer.board.interrupt.take_raised();
        self.computer.board.clock.set_elapsed(before.clock);
    }

    /// The picture that the machine would show if the CPU stood still from now on.
    pub fn still_picture(&self) -> Option<Screenshot> {
        let mut frozen = self.clone();
        frozen.stand_still_until(u32::MAX);
        frozen.record_picture(true);
        frozen.stand_still_until(u32::MAX);
        frozen.computer.board.replace_picture(None)
    }

    /// Stops at the end of the frame at the latest.
    pub(super) fn stand_still_until(&mut self, t: u32) {
        while self.attend_to_hardware().is_none() && self.computer.board.clock.now() < t {
            self.computer
                .board
                .clock
                .move_to(t.min(self.computer.board.clock.next_event()).max(self.computer.board.clock.now()));
        }
    }

    /// The next event or the limit, whichever comes first. False if the limit is reached.
    fn set_deadline(&mut self, limit: Limit) -> bool {
        let now = self.now();
        let board = &mut self.computer.board;
        let remaining = limit.clock.0.saturating_sub(now.clock.0).min(u32::MAX as u64 / 2) as u32;
        // On a CPC the board's clock lags the start of the next instruction, by less than the alignment.
        let end = (board.waits().aligned(now.t + remaining) + 1).saturating_sub(board.waits().alignment);
        board.clock.set_deadline(end.min(board.clock.next_event()));
        remaining > 0 && now.frame < limit.frame
    }

    #[inline]
    fn run_instructions(&mut self, observer: &mut (impl Observer + ?Sized)) {
        // After EI or a prefix, an interrupt that is waiting gets its turn one instruction later.
        if self.computer.board.interrupt.is_active() && self.cpu.iff1 {
            self.computer.board.clock.set_deadline(self.computer.board.clock.now() + 1);
        }
        while self.computer.board.clock.now() < self.computer.board.clock.deadline() {
            // A call that is served has no instructions, so the observer sees the program go straight on after it.
            let mut fault = None;
            if self.computer.board.is_intercepted(self.cpu.pc) {
                let Computer { board, hardware } = &mut *self.computer;
                match hardware.intercept(board, &mut self.cpu) {
                    Ok(Intercepted::Declined) => {}
                    Ok(Intercepted::Served) => {
                        if self.cpu.last_branch() == Control::Call {
                            self.cpu.forget_branch();
                        }
                        return self.state.is_reported = false;
                    }
                    Err(kind) => fault = Some(kind),
                }
            }
            if !self.state.is_reported && self.computer.board.watches_instruction(&self.cpu) {
                self.state.is_reported = true;
                observer.instruction(self);
                if self.computer.board.clock.deadline() == 0 {
                    return;
                }
            }
            self.state.is_reported = false;
            if let Some(kind) = fault {
                return self.computer.board.fail(kind);
            }
            self.computer.run(&mut self.cpu);
            while let count @ 1.. = self.computer.board.close_journal() {
                self.report_stores(count, observer);
                self.computer.resume(&mut self.cpu);
            }
            if self.computer.board.clock.has_only_paused() {
                self.skip_if_idle();
            }
            self.report_accesses(observer);
        }
    }

    #[inline(never)]
    fn report_stores(&mut self, count: usize, observer: &mut (impl Observer + ?Sized)) {
        let fetches = Fetches::during(Layer::Pixels, 0..0);
        let mut write = DisplayWrite { at: Moment::default(), instruction: Address(0), physical: None, fetches };
        for index in 0..count {
            let entry = self.computer.board.journal_entry(index);
            if let Some(store) = self.computer.board.store_of(&entry) {
                observer.store(self, &store);
            }
            if self.computer.describe_display_write(&entry, &mut write) {
                observer.display_write(self, &write);
            }
        }
    }

    #[inline]
    fn report_accesses(&mut self, observer: &mut (impl Observer + ?Sized)) {
        if self.computer.board.logged(0).is_some() {
            self.empty_log(observer);
        }
    }

    fn empty_log(&mut self, observer: &mut (impl Observer + ?Sized)) {
        let mut next = 0;
        while let Some(report) = self.computer.board.logged(next) {
            match report {
                Report::Access(access) => observer.access(self, &access),
                Report::Store(store) => observer.store(self, &Store { sp: Address(self.cpu.sp()), ..store }),
                Report::DisplayWrite(write) => observer.display_write(self, &write),
                Report::Transfer(transfer) => observer.transfer(self, &transfer),
            }
            next += 1;
        }
        self.computer.board.clear_log();
    }

    /// Gives the length of the frame if one has just ended.
    fn attend_to_hardware(&mut self) -> Option<u32> {
        let Computer { board, hardware } = &mut *self.computer;
        if board.clock.now() < board.clock.next_event() {
            return None;
        }
        board.clock.clear_events();
        let ended = hardware.advance(board);
        board.clock.finish_attention();
        let length = ended?;
        if board.picture().is_some() {
            hardware.draw(board);
        }
        if let Some(sound) = &mut board.sound {
            sound.end_frame(length * board.slowdown);
        }
        board.clock.begin_frame(length);
        hardware.begin_frame(board, length);
        self.computer.full_bus().follow_display();
        self.press_keys();
        Some(length)
    }

    pub(super) fn press_keys(&mut self) {
        let keys = self.keys.at(self.computer.board.clock.frame()).to_le_bytes();
        if *self.computer.board.keys() != keys {
            self.computer.board.set_keys(keys);
            self.computer.hardware.keys_changed(&mut self.computer.board);
        }
    }

    fn wait_for_bus(&mut self) {
        let before = self.now().clock.0;
        let waited = self.computer.board.clock.waited();
        self.computer.hardware.use_held_bus(&mut self.computer.board);
        let held = self.now().clock.0 - before;
        self.computer.board.clock.set_waited(waited + held);
    }

    /// A halted CPU keeps fetching from the address after the HALT, as SkoolKit and the Z80's own bus traces have it.
    fn stay_halted(&mut self) {
        let pc = self.cpu.pc;
        let phases = self.halt_phases();
        let contended = self.is_contended(CycleKind::Fetch, Address(pc));
        let board = &mut self.computer.board;
        self.state.is_phase_pending = self.state.halt_phase.is_some() && phases > 1 && self.cpu.iff1;
        if self.state.is_phase_pending {
            self.cpu.stay_halted(board.clock.deadline() / phases - board.clock.now() / phases);
            board.clock.move_to(board.clock.deadline());
        } else if contended {
            while board.clock.now() < board.clock.deadline() {
                board.spend(CycleKind::Fetch, 4, pc);
                self.cpu.stay_halted(1);
            }
        } else {
            let first = board.cycle(CycleKind::Fetch, 4, pc, board.clock.now()).0;
            let period = board.cycle(CycleKind::Fetch, 4, pc, first).0 - first;
            let more = board.clock.deadline().saturating_sub(first).div_ceil(period);
            self.cpu.stay_halted(1 + more);
            board.clock.move_to(first + more * period);
        }
    }

    fn accept_interrupt(&mut self) -> Interrupt {
        if std::mem::take(&mut self.state.is_phase_pending) && self.cpu.halted {
            self.computer.board.clock.pass(self.state.halt_phase.unwrap_or(0));
        }
        let at = self.now();
        let woke = self.cpu.halted;
        let stack = Address(self.cpu.sp());
        let return_address = self.pc();
        if std::mem::take(&mut self.state.is_reported) {
            self.cpu.forget_branch();
        }

        let stand_in_cost = self.stand_in_cost();
        let cpu = &mut self.cpu;
        let mut bus = self.computer.full_bus();
        // The acknowledgement samples WAIT two clocks later than a fetch does, which is why some instructions make a
        // CPC's interrupt one NOP shorter.
        bus.board.clock.move_to(bus.board.waits().aligned(bus.board.clock.now() + 2) - 2);
        let vector = bus.hardware.acknowledge(bus.board);
        bus.board.clock.pass(7);
        cpu.interrupt(&mut bus, vector);

        let stand_in = cpu.interrupt_mode != 2 && bus.hardware.stand_in(bus.board);
        if stand_in {
            self.state.stand_in_runs += 1;
            self.state.stand_in_most = self.state.stand_in_most.max(stand_in_cost);
            bus.board.clock.pass(stand_in_cost);
            cpu.pc = return_address.0;
            (cpu.iff1, cpu.iff2) = (true, true);
            cpu.set_sp(stack.0);
        }
        Interrupt { at, return_address, stack, woke, stand_in }
    }

    /// No cycle is shorter than three clocks, so a wait on each read adds a third at most.
    fn stand_in_cost(&self) -> u32 {
        let keys_down = u128::from_le_bytes(*self.computer.board.keys()).count_ones();
        (self.state.stand_in_cost + self.state.stand_in_per_key * keys_down) * (3 + self.computer.board.waits().read)
            / 3
    }
}
