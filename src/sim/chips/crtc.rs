//! The CRTC's counters, with the gate array's line counter and the Plus's raster interrupt, which they drive.
//!
//! Invariant: it is small, and touches nothing else, so a copy can be run ahead to find the next interrupt. It behaves
//! as the types of CRTC have in common; what sets them apart is not modelled.

use crate::target;

/// The clocks in which the CRTC shows one character of two bytes: 1 µs.
pub const CHARACTER: u32 = 4;

/// A monitor that gets no VSYNC flies back by itself, and it cannot follow one that comes at once.
const FRAME_LENGTHS: std::ops::Range<u32> = 16 * 64 * CHARACTER..352 * 64 * CHARACTER;

const LINES_PER_INTERRUPT: u8 = 52;

/// The monitor's sync pulse ends this many characters into HSYNC at the latest. The Plus's raster interrupt comes then
/// (the "Arnold V" specification, as revised on CPCWiki).
pub const MONITOR_SYNC: u8 = 6;

/// The registers, by number.
const LINE_TOTAL: usize = 0;
pub const WIDTH: usize = 1;
const HSYNC_AT: usize = 2;
pub const SYNC_WIDTHS: usize = 3;
const ROW_TOTAL: usize = 4;
pub const EXTRA_LINES: usize = 5;
pub const HEIGHT: usize = 6;
const VSYNC_AT: usize = 7;
pub const LAST_RASTER: usize = 9;
pub const START_HIGH: usize = 12;
pub const START_LOW: usize = 13;

/// The bits that each register has.
const MASKS: [u8; 16] =
    [0xFF, 0xFF, 0xFF, 0xFF, 0x7F, 0x1F, 0x7F, 0x7F, 0xF3, 0x1F, 0x7F, 0x1F, 0x3F, 0xFF, 0x3F, 0xFF];

#[derive(Clone, Copy, Default)]
pub struct Crtc {
    registers: [u8; 16],
    selected: u8,
    is_plus: bool,
    /// The frame T-state that the counters have reached.
    time: u32,
    /// The length of the frame, once it has ended.
    frame_end: Option<u32>,
    /// The character in the line, the line in its row, and the row.
    column: u8,
    raster: u8,
    row: u8,
    /// How many of the lines that follow the last row have begun.
    extra_lines: u8,
    /// The address at which this line starts, and that at which the next will.
    line_address: u16,
    next_address: u16,
    in_width: bool,
    in_height: bool,
    hsync_left: u8,
    /// The characters until the monitor's sync pulse ends.
    monitor_sync_left: u8,
    vsync_left: u8,
    row_had_vsync: bool,
    /// How often in this frame an address was loaded anew.
    restarts: u32,

    /// The gate array's screen mode, which changes only with HSYNC.
    mode: u8,
    next_mode: u8,
    line_counter: u8,
    hsyncs_to_reset: u8,
    requests_interrupt: bool,

    /// The Plus's registers: the lines of the raster interrupt and of the split, or 0.
    interrupt_line: u8,
    split_line: u8,
    split_address: u16,
    scroll_y: u8,
}

/// What happened in a step, and when.
#[derive(Clone, Copy, Default)]
pub struct Edges {
    pub hsync_began: Option<u32>,
    pub hsync_ended: Option<u32>,
    pub interrupt_raised: Option<u32>,
    /// At the end of the step.
    pub line_began: bool,
}

impl Crtc {
    /// At the start of VSYNC, in a picture that has long been steady.
    pub fn new(model: &target::Cpc) -> Self {
        let mut crtc = Self { is_plus: model.plus, mode: model.mode, next_mode: model.mode, ..Self::default() };
        for (register, (value, mask)) in crtc.registers.iter_mut().zip(model.crtc.into_iter().zip(MASKS)) {
            *register = value & mask;
        }
        crtc.row = crtc.registers[VSYNC_AT];
        crtc.line_counter = LINES_PER_INTERRUPT - 2;
        crtc.in_width = true;
        crtc.begin_vsync();
        crtc
    }

    pub fn select(&mut self, register: u8) {
        self.selected = register & 0x1F;
    }

    pub fn selected(&self) -> u8 {
        self.selected
    }

    pub fn registers(&self) -> [u8; 16] {
        self.registers
    }

    /// Gives the register's number and old value, if it changes.
    pub fn write(&mut self, value: u8) -> Option<(usize, u8)> {
        let register = usize::from(self.selected);
        let value = value & MASKS.get(register)?;
        let old = std::mem::replace(&mut self.registers[register], value);
        self.row_had_vsync &= old == value || register != VSYNC_AT;
        (old != value).then_some((register, old))
    }

    /// The Plus's registers from $6800 on, which act on the counters: the interrupt, the split and the scroll. Gives
    /// whether the addresses that it shows can change.
    pub fn write_plus_register(&mut self, offset: u16, value: u8) -> bool {
        let addressing =
            |crtc: &Self| (crtc.has_split().then_some((crtc.split_line, crtc.split_address)), crtc.scroll_y);
        let before = addressing(self);
        match offset {
            0 => {
                // A new line withdraws a request that is still waiting, as in CPCEC.
                self.requests_interrupt &= value == 0 || value == self.interrupt_line;
                self.interrupt_line = value;
            }
            1 => self.split_line = value,
            2 => self.split_address = u16::from(value & 0x3F) << 8 | self.split_address & 0xFF,
            3 => self.split_address = self.split_address & 0xFF00 | u16::from(value),
            4 => self.scroll_y = value >> 4 & 7,
            _ => {}
        }
        addressing(self) != before
    }

    /// The Plus's registers from $6800 on, without the scroll's bits that are not its own.
    pub fn plus_registers(&self) -> [u8; 5] {
        let [high, low] = self.split_address.to_be_bytes();
        [self.interrupt_line, self.split_line, high, low, self.scroll_y << 4]
    }

    /// The mode that was last asked for.
    pub fn next_mode(&self) -> u8 {
        self.next_mode
    }

    /// Whether the display goes on past VSYNC, and so also covers the top of the monitor's picture.
    pub fn displays_through_vsync(&self) -> bool {
        self.registers[HEIGHT] > self.registers[VSYNC_AT]
    }

    pub fn has_split(&self) -> bool {
        self.split_line != 0
    }

    /// The ASIC decodes only three bits of the number here.
    pub fn read(&self) -> u8 {
        let register = if self.is_plus { self.selected & 7 | 8 } else { self.selected };
        if (12..16).contains(&register) { self.registers[usize::from(register)] } else { 0 }
    }

    pub fn begin_frame(&mut self, length: u32) {
        self.time -= length;
        self.frame_end = None;
        self.restarts = 0;
    }

    pub fn time(&self) -> u32 {
        self.time
    }

    pub fn frame_end(&self) -> Option<u32> {
        self.frame_end
    }

    pub fn column(&self) -> u8 {
        self.column
    }

    pub fn line_address(&self) -> u16 {
        self.line_address
    }

    pub fn restarts(&self) -> u32 {
        self.restarts
    }

    pub fn mode(&self) -> u8 {
        self.mode
    }

    pub fn requests_interrupt(&self) -> bool {
        self.requests_interrupt
    }

    /// It takes effect as the next HSYNC ends. Gives whether it is a change.
    pub fn request_mode(&mut self, mode: u8) -> bool {
        std::mem::replace(&mut self.next_mode, mode) != mode
    }

    pub fn is_in_vsync(&self) -> bool {
        self.vsync_left > 0
    }

    pub fn is_in_hsync(&self) -> bool {
        self.hsync_left > 0
    }

    pub fn is_displaying(&self) -> bool {
        self.in_width && self.in_height
    }

    pub fn width(&self) -> u8 {
        self.registers[WIDTH]
    }

    pub fn line_clocks(&self) -> u32 {
        (u32::from(self.registers[LINE_TOTAL]) + 1) * CHARACTER
    }

    fn start_address(&self) -> u16 {
        u16::from_be_bytes([self.registers[START_HIGH], self.registers[START_LOW]])
    }

    /// The line as the Plus counts it for its sprites, split and interrupt.
    pub fn plus_line(&self) -> u16 {
        u16::from(self.row & 0x3F) << 3 | u16::from(self.raster & 7)
    }

    /// Which of the eight 2K blocks of the screen this line reads.
    pub fn block(&self) -> u8 {
        (self.raster + self.scroll_y) & 7
    }

    pub fn restart_line_counter(&mut self) {
        self.line_counter = 0;
        self.requests_interrupt = false;
    }

    /// Gives whether it had asked for the interrupt. Acknowledging that keeps the next one at least 32 lines away.
    pub fn acknowledge(&mut self) -> bool {
        if self.requests_interrupt {
            self.line_counter &= 0x1F;
        }
        std::mem::take(&mut self.requests_interrupt)
    }

    /// When it next raises an interrupt or ends the frame, or ends any HSYNC if asked; `horizon` at the latest.
    pub fn next_event(mut self, horizon: u32, any_hsync: bool) -> u32 {
        while self.time < horizon && self.frame_end.is_none() {
            let whole_line = self.step_line();
            let edges = whole_line.unwrap_or_else(|| self.step(self.characters_to_next_edge()));
            if let Some(time) = edges.interrupt_raised.or(edges.hsync_ended.filter(|_| any_hsync)) {
                return time;
            } else if whole_line.is_some() {
                self.skip_quiet_lines(horizon.min(FRAME_LENGTHS.end));
            }
        }
        self.time
    }

    /// After a whole line, passes over those of its row in which only the counters move. It leaves the addresses behind.
    #[inline(always)]
    fn skip_quiet_lines(&mut self, limit: u32) {
        let to_last_raster = self.registers[LAST_RASTER].saturating_sub(self.raster);
        let lines = to_last_raster.min((LINES_PER_INTERRUPT - 1).saturating_sub(self.line_counter));
        let time = self.time + u32::from(lines) * (self.line_end() - self.time);
        if time < limit && self.interrupt_line | self.hsyncs_to_reset | self.vsync_left | self.extra_lines == 0 {
            self.time = time;
            self.raster += lines;
            self.line_counter += lines;
        }
    }

    /// When the present line will end.
    pub fn line_end(&self) -> u32 {
        self.time + (u32::from(self.registers[LINE_TOTAL].wrapping_sub(self.column)) + 1) * CHARACTER
    }

    pub fn hsync_width(&self) -> u8 {
        match self.registers[SYNC_WIDTHS] & 0x0F {
            0 if self.is_plus => 16,
            width => width,
        }
    }

    /// Runs a whole line in one step, if it is at the start of one that holds its picture and its HSYNC.
    #[inline(always)]
    pub fn step_line(&mut self) -> Option<Edges> {
        let [last, width, hsync_at, ..] = self.registers.map(u32::from);
        let hsync_end = hsync_at + u32::from(self.hsync_width());
        if self.column != 0
            || self.is_in_hsync()
            || !(1..=last).contains(&width)
            || hsync_at == 0
            || !(hsync_at + 1..=last).contains(&hsync_end)
        {
            return None;
        }
        let [hsync_began, hsync_ended] = [hsync_at, hsync_end].map(|column| Some(self.time + column * CHARACTER));
        self.end_width();
        let monitor_sync_end = self.time + (hsync_at + u32::from(self.hsync_width().min(MONITOR_SYNC))) * CHARACTER;
        let by_line = self.end_monitor_sync().then_some(monitor_sync_end);
        let interrupt_raised = hsync_ended.filter(|_| self.end_hsync()).or(by_line);
        self.time = self.line_end();
        self.begin_line();
        Some(Edges { hsync_began, hsync_ended, interrupt_raised, line_began: true })
    }

    /// Runs a whole line if it can, and else to the next edge.
    #[inline(always)]
    pub fn step_far(&mut self) -> Edges {
        self.step_line().unwrap_or_else(|| self.step(self.characters_to_next_edge()))
    }

    /// How far it can go in one step.
    #[inline]
    pub fn characters_to_next_edge(&self) -> u32 {
        let until = |column: u8| u32::from(column.wrapping_sub(self.column).wrapping_sub(1)) + 1;
        let hsync = match self.hsync_left {
            0 => until(self.registers[HSYNC_AT]),
            _ if self.monitor_sync_left > 0 && self.interrupt_line != 0 => self.monitor_sync_left.into(),
            left => left.into(),
        };
        until(self.registers[LINE_TOTAL].wrapping_add(1)).min(until(self.registers[WIDTH])).min(hsync)
    }

    #[inline]
    pub fn step(&mut self, characters: u32) -> Edges {
        let mut edges = Edges::default();
        self.time += characters * CHARACTER;
        self.column = self.column.wrapping_add(characters as u8);
        if self.hsync_left > 0 {
            self.hsync_left -= characters as u8;
            edges.hsync_ended = (self.hsync_left == 0).then_some(self.time);
            let ends_monitor_sync = self.monitor_sync_left == characters as u8;
            self.monitor_sync_left = self.monitor_sync_left.saturating_sub(characters as u8);
            let by_line = ends_monitor_sync && self.end_monitor_sync();
            let by_count = self.hsync_left == 0 && self.end_hsync();
            edges.interrupt_raised = (by_line || by_count).then_some(self.time);
        }
        edges.line_began = self.column == self.registers[LINE_TOTAL].wrapping_add(1);
        if edges.line_began {
            self.begin_line();
        }
        if self.column == self.registers[WIDTH] {
            self.end_width();
        }
        if self.column == self.registers[HSYNC_AT] && self.hsync_left == 0 {
            self.hsync_left = self.hsync_width();
            self.monitor_sync_left = self.hsync_left.min(MONITOR_SYNC);
            edges.hsync_began = self.is_in_hsync().then_some(self.time);
        }
        edges
    }

    #[inline(always)]
    fn end_width(&mut self) {
        self.in_width = false;
        let last = self.registers[LAST_RASTER];
        if self.has_split() && self.plus_line() as u8 == self.split_line {
            self.next_address = self.split_address;
            self.restarts += 1;
        } else if self.raster & !7 | self.block() == last {
            self.next_address = self.line_address.wrapping_add(self.width().into());
        }
    }

    /// The gate array counts lines here. Two HSYNCs into VSYNC it starts again, with an interrupt if one was near.
    /// Gives whether it raises one.
    #[inline(always)]
    fn end_hsync(&mut self) -> bool {
        self.mode = self.next_mode;
        self.line_counter += 1;
        let resets = self.hsyncs_to_reset == 1;
        self.hsyncs_to_reset = self.hsyncs_to_reset.saturating_sub(1);
        let is_due = self.line_counter >= if resets { 32 } else { LINES_PER_INTERRUPT };
        if is_due || resets {
            self.line_counter = 0;
        }
        let raises = is_due && self.interrupt_line == 0;
        self.requests_interrupt |= raises;
        raises
    }

    /// Gives whether the Plus raises its raster interrupt.
    #[inline(always)]
    fn end_monitor_sync(&mut self) -> bool {
        let raises = self.interrupt_line != 0 && self.plus_line() == u16::from(self.interrupt_line);
        self.requests_interrupt |= raises;
        raises
    }

    #[inline(always)]
    fn begin_line(&mut self) {
        self.column = 0;
        self.in_width = true;
        self.line_address = self.next_address;
        self.vsync_left = self.vsync_left.saturating_sub(1);
        let last = self.registers[LAST_RASTER];
        // The ASIC ends a row that has overrun a lowered R9; a CRTC counts round.
        let row_ended = self.raster == last || self.is_plus && self.raster > last;
        let rows_ended = self.extra_lines > 0 || row_ended && self.row == self.registers[ROW_TOTAL];
        self.raster = if row_ended { 0 } else { (self.raster + 1) & 0x1F };
        if row_ended {
            self.row = (self.row + 1) & 0x7F;
        }
        if rows_ended && self.extra_lines >= self.registers[EXTRA_LINES] {
            (self.row, self.raster, self.extra_lines) = (0, 0, 0);
            self.in_height = true;
            (self.line_address, self.next_address) = (self.start_address(), self.start_address());
            self.restarts += 1;
        } else if rows_ended {
            self.extra_lines += 1;
        }
        self.in_height &= self.row != self.registers[HEIGHT];
        // A row that follows itself has only one VSYNC, except on the ASIC (Longshot's CRTC compendium, 16.3).
        self.row_had_vsync &= self.row == self.registers[VSYNC_AT] && !(self.is_plus && self.raster == 0);

        let vsync_began = self.row == self.registers[VSYNC_AT] && !self.row_had_vsync && !self.is_in_vsync();
        if vsync_began {
            self.begin_vsync();
        }
        if vsync_began && self.time >= FRAME_LENGTHS.start || self.time >= FRAME_LENGTHS.end {
            self.frame_end.get_or_insert(self.time);
        }
    }

    fn begin_vsync(&mut self) {
        let lines = self.registers[SYNC_WIDTHS] >> 4;
        self.vsync_left = if lines == 0 { 16 } else { lines };
        self.row_had_vsync = true;
        self.hsyncs_to_reset = 2;
    }
}
