//! Sprites as sets of opaque pixels around a pivot, and their eight exact turns and mirror images.
//!
//! Invariant: places are whole numbers measured from the pivot, so quarter turns and mirrors lose nothing.

/// Units of place in one pixel.
pub const PIXEL: i32 = 16;

/// The middle of an opaque pixel; x runs right and y down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dot {
    pub y: i32,
    pub x: i32,
    pub ink: u8,
}

/// Dots in reading order, so that equal pictures compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape(Vec<Dot>);

impl Shape {
    pub fn new(dots: impl IntoIterator<Item = Dot>) -> Self {
        let mut dots: Vec<_> = dots.into_iter().collect();
        dots.sort_unstable();
        Self(dots)
    }

    pub fn dots(&self) -> &[Dot] {
        &self.0
    }

    pub fn oriented(&self, orientation: Orientation) -> Self {
        Self::new(self.0.iter().map(|dot| {
            let (x, y) = orientation.apply((dot.x, dot.y));
            Dot { x, y, ink: dot.ink }
        }))
    }

    pub fn moved(&self, (right, down): (i32, i32)) -> Self {
        Self(self.0.iter().map(|dot| Dot { x: dot.x + right, y: dot.y + down, ink: dot.ink }).collect())
    }
}

/// As the Next applies them: a quarter turn clockwise first, then the mirrors, on the screen's axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Orientation {
    pub rotate: bool,
    pub mirror_x: bool,
    pub mirror_y: bool,
}

impl Orientation {
    /// No, one, two and three quarter turns clockwise, and then the mirror images.
    pub const ALL: [Self; 8] = [
        Self::new(false, false, false),
        Self::new(true, false, false),
        Self::new(false, true, true),
        Self::new(true, true, true),
        Self::new(false, true, false),
        Self::new(false, false, true),
        Self::new(true, true, false),
        Self::new(true, false, true),
    ];

    const fn new(rotate: bool, mirror_x: bool, mirror_y: bool) -> Self {
        Self { rotate, mirror_x, mirror_y }
    }

    pub fn quarter_turns(count: i64) -> Self {
        Self::ALL[count.rem_euclid(4) as usize]
    }

    pub fn is_mirror_image(self) -> bool {
        self.mirror_x != self.mirror_y
    }

    /// As they are in the attribute of one of the Next's sprites or tiles.
    pub fn next_bits(self) -> u8 {
        u8::from(self.mirror_x) << 3 | u8::from(self.mirror_y) << 2 | u8::from(self.rotate) << 1
    }

    pub fn inverse(self) -> Self {
        if self.rotate { Self::new(true, !self.mirror_y, !self.mirror_x) } else { self }
    }

    pub fn apply(self, (x, y): (i32, i32)) -> (i32, i32) {
        let (x, y) = if self.rotate { (-y, x) } else { (x, y) };
        (if self.mirror_x { -x } else { x }, if self.mirror_y { -y } else { y })
    }
}

/// Where the middles of pixels lie, and how wide and tall a pixel looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lattice {
    pub phase: (i32, i32),
    pub pixel_size: (u32, u32),
}

impl Lattice {
    fn through((x, y): (i32, i32), pixel_size: (u32, u32)) -> Self {
        Self { phase: (x.rem_euclid(PIXEL), y.rem_euclid(PIXEL)), pixel_size }
    }

    pub fn oriented(self, orientation: Orientation) -> Self {
        let (width, height) = self.pixel_size;
        Self::through(orientation.apply(self.phase), if orientation.rotate { (height, width) } else { (width, height) })
    }
}

/// The rectangle of pixels that a pattern holds.
pub struct Cell {
    pub width: usize,
    pub height: usize,
    /// From the top left corner.
    pivot: (i32, i32),
}

impl Cell {
    pub fn new(width: usize, height: usize, pivot: (f64, f64)) -> Self {
        let units = |pixels: f64| (pixels * f64::from(PIXEL)).round() as i32;
        Self { width, height, pivot: (units(pivot.0), units(pivot.1)) }
    }

    pub fn dot(&self, column: usize, row: usize, ink: u8) -> Dot {
        let middle = |index: usize| index as i32 * PIXEL + PIXEL / 2;
        Dot { x: middle(column) - self.pivot.0, y: middle(row) - self.pivot.1, ink }
    }

    pub fn centre(&self) -> (i32, i32) {
        (self.width as i32 * PIXEL / 2 - self.pivot.0, self.height as i32 * PIXEL / 2 - self.pivot.1)
    }

    pub fn lattice(&self, pixel_size: (u32, u32)) -> Lattice {
        let corner = self.dot(0, 0, 0);
        Lattice::through((corner.x, corner.y), pixel_size)
    }

    /// Removes the dots outside the cell, and counts them.
    pub fn clip(&self, shape: &mut Shape) -> usize {
        let before = shape.0.len();
        shape.0.retain(|&dot| self.index(dot).is_some());
        before - shape.0.len()
    }

    /// Rows from the top, with `None` for transparent pixels.
    pub fn pixels(&self, shape: &Shape) -> Vec<Option<u8>> {
        let mut pixels = vec![None; self.width * self.height];
        for (index, ink) in shape.0.iter().filter_map(|&dot| Some((self.index(dot)?, dot.ink))) {
            pixels[index] = Some(ink);
        }
        pixels
    }

    fn index(&self, dot: Dot) -> Option<usize> {
        let within = |place: i32, side| usize::try_from(place.div_euclid(PIXEL)).ok().filter(|&index| index < side);
        Some(within(dot.y + self.pivot.1, self.height)? * self.width + within(dot.x + self.pivot.0, self.width)?)
    }
}
