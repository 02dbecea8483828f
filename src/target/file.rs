//! Reading a target: its file, the built-in target that it builds on, and the settings after its name.
//!
//! Invariant: built-in files are valid, so a mistake lies in the user's file or in a setting, and is reported there.

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::check::check;
use super::{BUILT_IN, Target};
use crate::source::Files;

const VERSION: &str = "1";

/// Says what is wrong and, in a file, on which line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TargetError(String);

/// A message, and the place in the file that it is about.
type Problem = (String, Option<Range<usize>>);

pub(super) fn load(spec: &str, files: &dyn Files) -> Result<Target, TargetError> {
    let spec = spec.trim();
    let file = split_file(spec);
    let (name, settings) = file.unwrap_or_else(|| spec.split_at(spec.find(':').unwrap_or(spec.len())));
    let own_text;
    let text = if file.is_some() {
        let bytes = files.read(Path::new(name)).map_err(|error| TargetError(format!("cannot read {name}: {error}")))?;
        own_text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        &own_text
    } else {
        built_in(name).map_err(TargetError)?
    };

    let in_file = |(message, span): Problem| {
        let line = span.and_then(|span| text.get(..span.start)).map_or(1, |before| before.split('\n').count());
        TargetError(format!("{name}:{line}: {message}"))
    };
    let (mut table, offered) = read(text).map_err(in_file)?;
    let mut target = interpret(&table, text).map_err(in_file)?;

    let mut chosen: Vec<_> = settings.split([':', ',']).map(str::trim).filter(|part| !part.is_empty()).collect();
    if !chosen.is_empty() {
        let name = format!("{}:{}", target.name, chosen.join(":"));
        let in_setting = |message| TargetError(format!("target `{spec}`: {message}"));
        // A value that the user typed outranks one that another setting brings along.
        chosen.sort_by_key(|&setting| !offered.contains_key(setting));
        for setting in chosen {
            merge(&mut table, changes(setting, &offered).map_err(in_setting)?);
        }
        target = Target { name, ..interpret(&table, text).map_err(|(message, _)| in_setting(message))? };
    }
    target.settings = offered.keys().map(|key| key.get_ref().to_string()).collect();
    Ok(target)
}

/// The path and the settings, if a target is given as a file. A path may hold a colon of its own, after a drive letter.
pub fn split_file(spec: &str) -> Option<(&str, &str)> {
    spec.to_ascii_lowercase().rfind(".toml").map(|at| spec.split_at(at + ".toml".len()))
}

fn built_in(name: &str) -> Result<&'static str, String> {
    BUILT_IN.iter().find(|row| row.0.eq_ignore_ascii_case(name)).map(|row| row.1).ok_or_else(|| {
        let names: Vec<_> = Target::built_in_names().collect();
        format!("there is no target `{name}`; choose one of {}, or a .toml file", names.join(", "))
    })
}

/// A file's figures laid over those of its base, and the settings that it offers.
fn read(text: &str) -> Result<(DeTable<'_>, DeTable<'_>), Problem> {
    let mut own = DeTable::parse(text).map_err(|error| (error.message().to_owned(), error.span()))?.into_inner();
    let version = own.remove("version").ok_or((format!("a target file starts with `version = {VERSION}`"), None))?;
    if version.get_ref().as_integer().is_none_or(|number| number.as_str() != VERSION) {
        return Err((format!("this takt80 reads target files of version {VERSION}"), Some(version.span())));
    }
    let (mut table, mut settings) = match own.remove("base") {
        Some(base) => {
            let name = base.get_ref().as_str().unwrap_or_default();
            read(built_in(name).map_err(|_| {
                let names: Vec<_> = Target::built_in_names().collect();
                (format!("`base` must be one of {}", names.join(", ")), Some(base.span()))
            })?)?
        }
        None => Default::default(),
    };
    if !own.contains_key("name") {
        return Err(("a target file needs a `name`".to_owned(), None));
    }
    if let Some(own_settings) = own.remove("settings") {
        let tables = own_settings.get_ref().as_table().filter(|all| all.values().all(|one| one.get_ref().is_table()));
        settings = tables.ok_or(("each setting must be a table".to_owned(), Some(own_settings.span())))?.clone();
    }
    merge(&mut table, own);
    Ok((table, settings))
}

fn merge<'a>(table: &mut DeTable<'a>, changes: DeTable<'a>) {
    for (key, mut value) in changes {
        let old = table.remove(key.get_ref().as_ref()).map(Spanned::into_inner);
        if let (Some(DeValue::Table(mut merged)), DeValue::Table(new)) = (old, value.get_mut()) {
            merge(&mut merged, std::mem::take(new));
            *new = merged;
        }
        table.insert(key, value);
    }
}

/// What a setting changes, with its value in place of each `"*"`.
fn changes<'a>(setting: &'a str, offered: &DeTable<'a>) -> Result<DeTable<'a>, String> {
    fn substitute<'a>(table: &mut DeTable<'a>, given: &DeValue<'a>) {
        for (_, value) in table.iter_mut() {
            match value.get_mut() {
                DeValue::Table(inner) => substitute(inner, given),
                slot if slot.as_str() == Some("*") => *slot = given.clone(),
                _ => {}
            }
        }
    }
    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
    let found = offered.get(setting).or_else(|| offered.get(format!("{key}=*").as_str()));
    let mut table = found.and_then(|changes| changes.get_ref().as_table()).cloned().ok_or_else(|| {
        let names: Vec<_> = offered.keys().map(|key| key.get_ref().replace('*', "VALUE")).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        format!("there is no setting `{setting}`; it has {known}")
    })?;
    substitute(&mut table, &DeValue::parse(value).map_or(DeValue::String(value.into()), Spanned::into_inner));
    Ok(table)
}

fn interpret(table: &DeTable<'_>, text: &str) -> Result<Target, Problem> {
    let target = Target::deserialize(Deserializer::from(Spanned::new(0..0, table.clone())));
    let target = target.map_err(|error| (error.message().to_owned(), error.span()))?;
    check(&target).map_err(|(key, rule)| (format!("`{key}` {rule}"), place_of(&key, text)))?;
    Ok(target)
}

/// Where the file gives a dotted key, or else the nearest section that would hold it.
fn place_of(key: &str, text: &str) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let steps = key.split('.').scan(&root, |value, part| {
        let inner = value.get(part)?;
        *value = inner.get_ref();
        Some(inner.span())
    });
    steps.last()
}
