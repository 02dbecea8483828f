//! Reads what the comment above each of the library's macros promises.

use takt80::sim::Register;

#[derive(Debug, Default)]
pub struct Statement {
    pub name: &'static str,
    pub parameters: Vec<&'static str>,
    pub inputs: Vec<Register>,
    pub outputs: Vec<Register>,
    /// Of the flags, only Z is an output.
    pub gives_zero_flag: bool,
    pub clobbers: Vec<Register>,
    pub stack: u16,
    /// An expression, a range of two, or `at most` one; and then the unit.
    pub cost: Option<&'static str>,
    pub size: Option<&'static str>,
}

/// The file's public macros. The others start with an underscore.
pub fn statements(text: &'static str) -> Vec<Statement> {
    let (mut statements, mut next) = (Vec::new(), Statement::default());
    for line in text.lines().map(str::trim) {
        if let Some(heading) = line.strip_prefix("macro ") {
            let mut words = heading.split([' ', ',']).filter(|word| !word.is_empty());
            (next.name, next.parameters) = (words.next().unwrap(), words.collect());
            statements.push(std::mem::take(&mut next));
        }
        match line.split_once(':').map(|(field, value)| (field, value.trim())) {
            Some(("; In", value)) => next.inputs = registers(value),
            Some(("; Out", value)) => {
                (next.outputs, next.gives_zero_flag) = (registers(value), value.starts_with("f = Z"))
            }
            Some(("; Clobbers", value)) => next.clobbers = registers(value),
            Some(("; Stack", value)) => next.stack = value.strip_suffix(" bytes").unwrap().parse().unwrap(),
            Some(("; Cost", value)) => next.cost = Some(value),
            Some(("; Size", value)) => next.size = value.strip_suffix(" bytes"),
            _ => {}
        }
    }
    statements.retain(|statement| !statement.name.starts_with('_'));
    statements
}

/// `a, bc = meaning; hl = meaning`
fn registers(list: &str) -> Vec<Register> {
    list.split(';')
        .flat_map(|item| item.split('=').next().unwrap().split(','))
        .flat_map(|name| parts(name.trim()))
        .collect()
}

/// A pair's two halves, or else the register itself.
pub fn parts(name: &str) -> Vec<Register> {
    let names = match name {
        "af" | "bc" | "de" | "hl" => vec![&name[..1], &name[1..]],
        _ => vec![name],
    };
    names.into_iter().map(|name| Register::named(name).unwrap_or_else(|| panic!("`{name}` is no register"))).collect()
}
