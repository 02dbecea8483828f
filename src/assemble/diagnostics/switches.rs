//! Which warnings are on, as `-W` and OPT have set them.

use crate::source::{WARNINGS, Warning, WarningId};

/// sjasmplus's ids for things that draw no warning here.
const WITHOUT_EFFECT: [&str; 3] = ["backslash", "behost", "sldswap"];

/// In the order of [`WARNINGS`].
pub struct Switches([bool; WARNINGS.len()]);

impl Default for Switches {
    fn default() -> Self {
        Self(std::array::from_fn(|index| WARNINGS[index].is_on_by_default))
    }
}

impl Switches {
    pub fn new(switches: &[String]) -> Self {
        let mut all = Self::default();
        for switch in switches {
            all.apply(switch);
        }
        all
    }

    /// Applies the text after `-W`, and tells whether it names a warning.
    pub fn apply(&mut self, switch: &str) -> bool {
        let (name, is_on) = switch.strip_prefix("no-").map_or((switch, true), |name| (name, false));
        match WARNINGS.iter().position(|warning| warning.id.name() == name) {
            Some(index) => self.0[index] = is_on,
            None if name == "all" => self.0.fill(is_on),
            None => return WITHOUT_EFFECT.contains(&name),
        }
        true
    }

    pub fn is_on(&self, id: WarningId) -> bool {
        self.0[id as usize]
    }
}

impl Warning {
    /// Whether this is something that may follow `-W`.
    pub fn is_switch(switch: &str) -> bool {
        Switches::default().apply(switch)
    }
}
