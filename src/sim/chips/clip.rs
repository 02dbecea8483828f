//! The Next's four clip windows.
//!
//! Invariant: each takes its left, right, top and bottom edge in turn through one register.

/// In the order of NextRegs $18 to $1B.
#[derive(Clone, Copy)]
pub enum Window {
    Layer2,
    Sprites,
    Ula,
    Tilemap,
}

#[derive(Clone)]
pub struct ClipWindows {
    edges: [[u8; 4]; 4],
    /// For each window, the edge that is written next.
    indices: [u8; 4],
}

impl Window {
    pub const ALL: [Self; 4] = [Self::Layer2, Self::Sprites, Self::Ula, Self::Tilemap];
}

impl ClipWindows {
    pub fn new() -> Self {
        Self { edges: [[0, 255, 0, 191], [0, 255, 0, 191], [0, 255, 0, 191], [0, 159, 0, 255]], indices: [0; 4] }
    }

    pub fn contains(&self, window: Window, x: usize, y: usize) -> bool {
        let [left, right, top, bottom] = self.edges[window as usize].map(usize::from);
        (left..=right).contains(&x) && (top..=bottom).contains(&y)
    }

    /// The edge that is written next.
    pub fn read(&self, window: Window) -> u8 {
        self.edges[window as usize][usize::from(self.indices[window as usize])]
    }

    /// Gives whether the edge moves.
    pub fn write(&mut self, window: Window, value: u8) -> bool {
        let index = &mut self.indices[window as usize];
        let old = std::mem::replace(&mut self.edges[window as usize][usize::from(*index)], value);
        *index = (*index + 1) % 4;
        old != value
    }

    /// NextReg $1C.
    pub fn read_indices(&self) -> u8 {
        self.indices.iter().rev().fold(0, |indices, index| indices << 2 | index)
    }

    /// Takes a bit for each window.
    pub fn reset_indices(&mut self, windows: u8) {
        for window in (0..4).filter(|window| windows >> window & 1 != 0) {
            self.indices[window] = 0;
        }
    }
}
