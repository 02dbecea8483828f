//! A lap's tree of calls.
//!
//! Invariant: it counts work alone, so its outermost rows add up to the lap's work.

use super::{View, change_cell};
use crate::timing::counted;
use crate::timing::profile::Profile;

/// A call is left out if it is less than one part in this many of the lap.
const SMALLEST_PART: u64 = 200;
const DEEPEST: usize = 12;

struct Tree<'a> {
    profile: &'a Profile,
    /// By node: its work with that of its calls, and those calls, the longest first.
    totals: Vec<u64>,
    children: Vec<Vec<usize>>,
}

impl<'a> Tree<'a> {
    fn of(profile: &'a Profile) -> Self {
        let mut totals: Vec<_> = profile.tree.iter().map(|node| node.own - node.idle).collect();
        let mut children = vec![Vec::new(); totals.len()];
        for (index, node) in profile.tree.iter().enumerate().skip(1).rev() {
            totals[node.parent] += totals[index];
            if totals[index] > 0 {
                children[node.parent].push(index);
            }
        }
        for calls in &mut children {
            calls.sort_by_key(|&index| (std::cmp::Reverse(totals[index]), index));
        }
        Self { profile, totals, children }
    }

    fn name(&self, node: usize) -> &str {
        &self.profile.routines[self.profile.tree[node].routine].name
    }
}

impl View<'_> {
    /// With a `usual` lap, each row also says how it differs from the same call there.
    pub(super) fn tree(&self, html: &mut String, profile: &Profile, usual: Option<&Profile>) {
        let unit = profile.unit();
        put!(html, "<div class=\"wide\"><table class=\"tree\"><tr><th>routine<th>calls<th>own {unit}<th>total {unit}");
        *html += if usual.is_some() { "<th>against usual\n" } else { "\n" };
        let usual = usual.map(Tree::of);
        self.calls(html, &Tree::of(profile), 0, usual.as_ref().map(|tree| (tree, Some(0))), 0);
        *html += "</table></div>\n";
    }

    /// `usual` is the other tree, and its node for the same calls if it has one.
    fn calls(
        &self,
        html: &mut String,
        tree: &Tree,
        parent: usize,
        usual: Option<(&Tree, Option<usize>)>,
        depth: usize,
    ) {
        let profile = tree.profile;
        let figure = |t_states: u64| profile.in_unit(t_states as f64);
        let children = &tree.children[parent];
        let large = children.partition_point(|&node| tree.totals[node] * SMALLEST_PART >= tree.totals[0]);
        // One small call takes no more room than the row that would stand for it.
        let (shown, small) = children.split_at(if large + 1 == children.len() { large + 1 } else { large });
        for &index in shown {
            let node = &profile.tree[index];
            let routine = &profile.routines[node.routine];
            let total = tree.totals[index];
            let percent = 100 * total / tree.totals[0];
            let name = self.link(routine.origin, &routine.name);
            let calls = if node.calls == 0 { String::new() } else { node.calls.to_string() };
            put!(
                html,
                "<tr style=\"--depth:{depth};--part:{percent}%\"><td><i {}></i>",
                self.look(&routine.name, false)
            );
            put!(html, "{name}<td>{calls}<td>{}<td class=\"bar\">{}", figure(node.own - node.idle), figure(total));
            let usual = usual.map(|(other, parent)| {
                let mut calls = parent.into_iter().flat_map(|parent| other.children[parent].iter().copied());
                (other, calls.find(|&call| other.name(call) == routine.name))
            });
            if let Some((other, node)) = usual {
                *html += &change_cell(figure(total) - figure(node.map_or(0, |node| other.totals[node])), "");
            }
            *html += "\n";
            if depth < DEEPEST && total * SMALLEST_PART >= tree.totals[0] {
                self.calls(html, tree, index, usual, depth + 1);
            }
        }
        if !small.is_empty() {
            let count = counted(small.len() as u64, "small routine");
            let total = figure(small.iter().map(|&node| tree.totals[node]).sum());
            put!(html, "<tr class=\"faint\" style=\"--depth:{depth}\"><td>{count}<td><td><td>{total}");
            *html += if usual.is_some() { "<td>\n" } else { "\n" };
        }
    }
}
