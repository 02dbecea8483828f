//! The zxnDMA: block transfers between memory and ports, during which the CPU stands still.
//!
//! Invariant: it says which byte moves next, and when. The machine moves it. Times are ticks of 28 MHz.

/// The prescaler counts at 875 kHz.
const T_STATES_PER_PRESCALER_STEP: u32 = 4;

/// Clocks to ask for the bus, be granted it and give it back, once for each time that it is taken. Counted from the
/// core's state machine, not measured.
pub(crate) const HANDOVER: u32 = 4;

/// The CPU clocks from the start of one byte to the start of the next, without contention (the core's `dma.vhd`).
///
/// `read` and `write` are the lengths of the two cycles, from 2 to 4. `read_wait` is the wait that the CPU would have
/// for the same read, and `speed` is the CPU's clock as a multiple of 3.5 MHz.
pub(crate) fn byte_clocks(read: u32, write: u32, read_wait: u32, prescaler: u8, speed: u32) -> u32 {
    // The wait comes in a cycle's second clock, and the DMA looks for it only in the last.
    let moving = read.max(2 + read_wait) + write;
    // The timer starts a clock into the byte, and is a clock old when it is compared.
    let paced = u32::from(prescaler) * T_STATES_PER_PRESCALER_STEP * speed + 2;
    // After a pause, the DMA spends one clock on making sure that it has the bus.
    if paced > moving { paced + 1 } else { moving }
}

const A: usize = 0;
const B: usize = 1;

/// The bytes that can follow a command, in the order in which they come.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    StartLow(usize),
    StartHigh(usize),
    LengthLow,
    LengthHigh,
    Timing(usize),
    Prescaler,
    ReadMask,
    Ignored,
}

/// One end of a transfer.
#[derive(Clone, Copy)]
pub struct Port {
    start: u16,
    step: i16,
    pub is_io: bool,
    pub clocks: u32,
}

#[derive(Clone)]
pub struct Dma {
    ports: [Port; 2],
    source: usize,
    /// Those of the source and the destination. LOAD sets them, and a later change of direction does not swap them.
    addresses: [u16; 2],
    length: u16,
    counter: u16,
    prescaler: u8,
    is_burst: bool,
    restarts: bool,
    /// Written through port $0B, it moves one byte more, as Zilog's chip does.
    is_zilog: bool,
    enabled: bool,
    has_ended: bool,
    due: u32,
    /// The parameters still to come, last first.
    expected: Vec<Parameter>,
    read_mask: u8,
    next_read: u8,
}

impl Dma {
    pub fn new() -> Self {
        Self {
            ports: [Port { start: 0, step: 0, is_io: false, clocks: 3 }; 2],
            source: B,
            addresses: [0; 2],
            length: 0,
            counter: 0,
            prescaler: 0,
            is_burst: false,
            restarts: false,
            is_zilog: false,
            enabled: false,
            has_ended: false,
            due: 0,
            expected: Vec::new(),
            read_mask: 0x7F,
            next_read: 0,
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// What the next byte that is written will be, if not a command.
    pub(crate) fn expects(&self) -> Option<Parameter> {
        self.expected.last().copied()
    }

    pub(crate) fn restarts(&self) -> bool {
        self.restarts
    }

    /// The port that is written, as [`Parameter`] numbers them.
    pub(crate) fn destination(&self) -> usize {
        1 - self.source
    }

    /// Whether it still needs the bus at `tick`. Unless it is in burst mode, it also sits out the last byte's pause.
    pub fn is_busy(&self, tick: u32) -> bool {
        self.enabled || !self.is_burst && tick < self.due
    }

    pub fn prescaler(&self) -> u8 {
        self.prescaler
    }

    pub fn pause_until(&mut self, tick: u32) {
        self.due = tick;
    }

    /// Only in burst mode does the CPU have the bus between bytes.
    pub fn is_burst(&self) -> bool {
        self.is_burst
    }

    /// The tick before which the next byte may not start.
    pub fn due(&self) -> u32 {
        self.due
    }

    /// Counts a byte that starts to move, and gives its source and its destination with their addresses.
    pub fn take_byte(&mut self) -> [(Port, u16); 2] {
        let ends = [0, 1].map(|end| (self.ports[end ^ self.source], self.addresses[end]));
        self.count();
        ends
    }

    pub fn begin_frame(&mut self, ticks: u32) {
        self.due = self.due.saturating_sub(ticks);
    }

    /// The status, the counter and the two addresses in turn, as far as the read mask has them.
    pub fn read(&mut self) -> u8 {
        let chosen =
            (0..7).map(|turn| (self.next_read + turn) % 7).find(|index| self.read_mask >> index & 1 != 0).unwrap_or(0);
        self.next_read = chosen + 1;
        match usize::from(chosen).checked_sub(1) {
            Some(byte) => {
                let [a, b] = [A, B].map(|port| self.addresses[port ^ self.source]);
                [self.counter, a, b][byte / 2].to_le_bytes()[byte % 2]
            }
            None => u8::from(!self.has_ended) << 5 | 0x1A | u8::from(self.enabled),
        }
    }

    pub fn write(&mut self, value: u8, is_zilog: bool) {
        self.is_zilog = is_zilog;
        let low = |old: u16| old & 0xFF00 | u16::from(value);
        let high = |old: u16| u16::from(value) << 8 | old & 0xFF;
        match self.expected.pop() {
            None => self.write_base_register(value),
            Some(Parameter::StartLow(port)) => self.ports[port].start = low(self.ports[port].start),
            Some(Parameter::StartHigh(port)) => self.ports[port].start = high(self.ports[port].start),
            Some(Parameter::LengthLow) => self.length = low(self.length),
            Some(Parameter::LengthHigh) => self.length = high(self.length),
            Some(Parameter::Timing(port)) => {
                self.ports[port].clocks = [4, 3, 2, 4][usize::from(value & 3)];
                self.expect(value >> 5, &[if port == B { Parameter::Prescaler } else { Parameter::Ignored }]);
            }
            Some(Parameter::Prescaler) => self.prescaler = value,
            Some(Parameter::ReadMask) => {
                self.read_mask = value;
                self.next_read = 0;
            }
            Some(Parameter::Ignored) => {}
        }
    }

    /// Each set bit of `flags`, from bit 0, announces one of the parameters.
    fn expect(&mut self, flags: u8, parameters: &[Parameter]) {
        let announced = parameters.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0);
        self.expected.extend(announced.rev().map(|(_, parameter)| parameter));
    }

    /// WR0 to WR6 are told apart by bit 7 and the low bits.
    fn write_base_register(&mut self, value: u8) {
        use Parameter::*;
        match (value >> 7, value & 3) {
            (0, 0) => {
                let port = if value & 4 != 0 { A } else { B };
                self.ports[port].is_io = value & 8 != 0;
                self.ports[port].step = [-1, 1, 0, 0][usize::from(value >> 4 & 3)];
                self.expect(value >> 6, &[Timing(port)]);
            }
            (0, _) => {
                self.source = if value & 4 != 0 { A } else { B };
                self.expect(value >> 3, &[StartLow(A), StartHigh(A), LengthLow, LengthHigh]);
            }
            (_, 0) => {
                self.enabled |= value & 0x40 != 0;
                self.expect(value >> 3, &[Ignored, Ignored]);
            }
            (_, 1) => {
                self.is_burst = value >> 5 & 3 == 2;
                self.expect(value >> 2, &[StartLow(B), StartHigh(B)]);
            }
            (_, 2) if value & 0x44 == 0 => self.restarts = value & 0x20 != 0,
            (_, 2) => {}
            _ => self.command(value),
        }
    }

    fn command(&mut self, command: u8) {
        match command {
            0xC3 => {
                (self.enabled, self.has_ended, self.restarts) = (false, false, false);
                self.prescaler = 0;
                self.due = 0;
                (self.ports[A].clocks, self.ports[B].clocks) = (3, 3);
            }
            0xC7 => self.ports[A].clocks = 3,
            0xCB => self.ports[B].clocks = 3,
            0xCF => {
                self.rewind();
                self.has_ended = false;
            }
            0xD3 => {
                self.counter = self.first_count();
                self.has_ended = false;
            }
            0x8B => self.has_ended = false,
            0xA7 | 0xBF => self.next_read = 0,
            0x87 | 0x83 => {
                self.enabled = command == 0x87;
                self.due = 0;
            }
            0xBB => self.expected.push(Parameter::ReadMask),
            _ => {}
        }
    }

    fn first_count(&self) -> u16 {
        if self.is_zilog { u16::MAX } else { 0 }
    }

    fn rewind(&mut self) {
        self.addresses = [0, 1].map(|end| self.ports[end ^ self.source].start);
        self.counter = self.first_count();
    }

    /// Counts a byte that has moved.
    fn count(&mut self) {
        for (end, address) in self.addresses.iter_mut().enumerate() {
            *address = address.wrapping_add_signed(self.ports[end ^ self.source].step);
        }
        self.counter = self.counter.wrapping_add(1);
        if self.counter >= self.length {
            self.has_ended = true;
            self.enabled &= self.restarts;
            if self.restarts {
                self.rewind();
            }
        }
    }
}
