//! Pairs the methods of a class that was renamed. They may all have been rewritten too.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;

/// Unrelated classes often share one member, such as a constructor.
const LEAST_SHARED: usize = 2;
/// A member that more new classes have than this does not tell which is meant.
const MOST_OWNERS: usize = 16;

/// Pairs definitions that were removed with those that were added in their place, by position in
/// `before` and `after`. A class was renamed if just one new class has most of its members' names,
/// and the other way round.
pub fn of_renamed(
    (before, removed): (&[Unit], &[usize]),
    (after, added): (&[Unit], &[usize]),
) -> Vec<(usize, usize)> {
    let (old, new) = (classes(before, removed), classes(after, added));
    let owners = new.iter().flat_map(|(&at, names)| names.iter().map(move |&name| (name, at)));
    let owners = owners.into_group_map();
    let fitting = old.iter().flat_map(|(&from, names)| {
        let telling = names.iter().filter_map(|it| owners.get(it));
        let shared = telling.filter(|it| it.len() <= MOST_OWNERS).flatten().copied().counts();
        let fits = |&(to, shared): &(usize, usize)| {
            shared >= LEAST_SHARED && 2 * shared > names.len().max(new[&to].len())
        };
        shared.into_iter().filter(fits).map(|(to, _)| (from, to)).collect_vec()
    });
    let fitting = fitting.collect_vec();
    let (of_old, of_new) =
        (fitting.iter().counts_by(|it| it.0), fitting.iter().counts_by(|it| it.1));
    let sure = fitting.iter().filter(|(from, to)| of_old[from] == 1 && of_new[to] == 1);
    let renamed: FxHashMap<_, _> = sure.map(|&(a, b)| (before[a].name, after[b].name)).collect();

    let positions: FxHashMap<_, _> = added.iter().map(|&at| (after[at].name, at)).collect();
    let partner = |&from: &usize| {
        let name = before[from].name;
        let mut outer = name.match_indices('.').map(|it| it.0).chain([name.len()]);
        let now =
            outer.find_map(|end| Some([renamed.get(&name[..end])?, &name[end..]].concat()))?;
        Some((from, *positions.get(now.as_str())?))
    };
    removed.iter().filter_map(partner).unique_by(|it| it.1).collect()
}

/// Those of the units that have members among the others, with the members' own names.
fn classes<'a>(units: &[Unit<'a>], among: &[usize]) -> FxHashMap<usize, FxHashSet<&'a str>> {
    let positions: FxHashMap<_, _> = among.iter().map(|&at| (units[at].name, at)).collect();
    let mut classes = FxHashMap::<_, FxHashSet<_>>::default();
    for (class, member) in among.iter().filter_map(|&at| units[at].name.rsplit_once('.')) {
        if let Some(&class) = positions.get(class) {
            classes.entry(class).or_default().insert(member);
        }
    }
    classes
}
