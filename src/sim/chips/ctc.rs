//! The Next's CTC: four counters and timers, each of which is the trigger of the next (the core's `ctc_chan.vhd`).
//!
//! Invariant: it counts ticks of 28 MHz whatever the CPU's speed, and only when it is asked to catch up.

const CHANNELS: usize = 4;

/// Bits of a control word.
const IS_CONTROL_WORD: u8 = 0x01;
const RESETS: u8 = 0x02;
const CONSTANT_FOLLOWS: u8 = 0x04;
const WAITS_FOR_TRIGGER: u8 = 0x08;
const RISING_EDGE: u8 = 0x10;
const DIVIDES_BY_256: u8 = 0x20;
const IS_COUNTER: u8 = 0x40;
const INTERRUPTS: u8 = 0x80;

#[derive(Clone, Default)]
pub struct Ctc {
    channels: [Channel; CHANNELS],
    /// The tick of the frame that the channels have reached.
    tick: u32,
    /// The channels that have reached zero since they were last asked for, as bits.
    zeros: u8,
}

#[derive(Clone, Copy, Default)]
struct Channel {
    state: State,
    control: u8,
    constant: u8,
    /// 0 stands for 256.
    count: u8,
    prescaler: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Reset,
    NeedsConstant,
    NeedsTrigger,
    Running,
}

impl Ctc {
    /// Of the eight channels that the ports can name, the upper four do not exist.
    pub fn read(&self, channel: usize) -> u8 {
        self.channels.get(channel).map_or(0, |own| if own.state == State::Running { own.count } else { own.constant })
    }

    pub fn write(&mut self, number: usize, value: u8) {
        let Some(channel) = self.channels.get_mut(number) else { return };
        if channel.control & CONSTANT_FOLLOWS != 0 && channel.state != State::Reset {
            channel.control &= !CONSTANT_FOLLOWS;
            channel.constant = value;
            if channel.state == State::NeedsConstant {
                channel.state = State::NeedsTrigger;
                if channel.control & (IS_COUNTER | WAITS_FOR_TRIGGER) != WAITS_FOR_TRIGGER {
                    channel.start();
                }
            }
        } else if value & IS_CONTROL_WORD != 0 {
            let changes_edge = (std::mem::replace(&mut channel.control, value) ^ value) & RISING_EDGE != 0;
            if value & RESETS != 0 || channel.state == State::Reset {
                channel.state = if value & CONSTANT_FOLLOWS != 0 { State::NeedsConstant } else { State::Reset };
            } else if changes_edge && channel.trigger() {
                self.reach_zero(number);
            }
        }
    }

    /// The channels whose interrupt is enabled, as bits.
    pub fn interrupts(&self) -> u8 {
        self.channels.iter().rev().fold(0, |bits, channel| bits << 1 | channel.control >> 7)
    }

    pub fn set_interrupts(&mut self, bits: u8) {
        for (number, channel) in self.channels.iter_mut().enumerate() {
            channel.control = channel.control & !INTERRUPTS | (bits >> number & 1) << 7;
        }
    }

    pub fn run_until(&mut self, tick: u32) {
        while self.tick < tick {
            let step = self.ticks_to_zero().unwrap_or(u32::MAX).min(tick - self.tick);
            self.tick += step;
            let reaches_zero = self.channels.each_mut().map(|channel| channel.run(step));
            for number in (0..CHANNELS).filter(|&number| reaches_zero[number]) {
                self.reach_zero(number);
            }
        }
    }

    pub fn take_zeros(&mut self) -> u8 {
        std::mem::take(&mut self.zeros)
    }

    /// The first tick at which a channel may ask for an interrupt.
    pub fn next_interrupt(&self) -> Option<u32> {
        self.ticks_to_zero().filter(|_| self.interrupts() != 0).map(|ticks| self.tick + ticks)
    }

    pub fn begin_frame(&mut self, ticks: u32) {
        self.tick = self.tick.saturating_sub(ticks);
    }

    fn ticks_to_zero(&self) -> Option<u32> {
        self.channels.iter().filter_map(Channel::ticks_to_zero).min()
    }

    /// A ring of counters that all hold 1 would never come to rest, so a zero goes round only once.
    fn reach_zero(&mut self, first: usize) {
        for number in (first..first + CHANNELS).map(|number| number % CHANNELS) {
            self.zeros |= 1 << number;
            if !self.channels[(number + 1) % CHANNELS].trigger() {
                break;
            }
        }
    }
}

impl Channel {
    fn start(&mut self) {
        self.state = State::Running;
        self.count = self.constant;
        self.prescaler = 0;
    }

    fn divisor(&self) -> u32 {
        if self.control & DIVIDES_BY_256 != 0 { 256 } else { 16 }
    }

    /// `None` unless it is a running timer.
    fn ticks_to_zero(&self) -> Option<u32> {
        let count = u32::from(self.count.wrapping_sub(1)) + 1;
        let is_timing = self.state == State::Running && self.control & IS_COUNTER == 0;
        is_timing.then(|| count * self.divisor() - u32::from(self.prescaler) % self.divisor())
    }

    /// For no more ticks than it has left. Gives whether it reaches zero.
    fn run(&mut self, ticks: u32) -> bool {
        let left = self.ticks_to_zero();
        let steps = (u32::from(self.prescaler) % self.divisor() + ticks) / self.divisor();
        self.prescaler = self.prescaler.wrapping_add(ticks as u8);
        if left == Some(ticks) {
            self.count = self.constant;
        } else if left.is_some() {
            self.count = self.count.wrapping_sub(steps as u8);
        }
        left == Some(ticks)
    }

    /// Gives whether it reaches zero.
    fn trigger(&mut self) -> bool {
        match self.state {
            State::NeedsTrigger => self.start(),
            State::Running if self.control & IS_COUNTER != 0 && self.count == 1 => {
                self.count = self.constant;
                return true;
            }
            State::Running if self.control & IS_COUNTER != 0 => self.count = self.count.wrapping_sub(1),
            _ => {}
        }
        false
    }
}
