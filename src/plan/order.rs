//! Puts stories after those they depend on, and names each cycle that prevents it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Place, Problem, Stories, Story, StoryId};

/// `rows` says where each story's dependencies were given.
pub fn blockers_first(
    mut stories: Stories,
    rows: &BTreeMap<StoryId, Place>,
    problems: &mut Vec<Problem>,
) -> Vec<Story> {
    let mut ordered = Vec::new();
    while let Some(first) = stories.keys().next().copied() {
        // Each story on the way down, with how many of its dependencies have been followed.
        let (mut path, mut on_path) = (vec![(first, 0)], BTreeSet::from([first]));
        while let Some((id, followed)) = path.pop() {
            let Some(next) = stories[&id].depends_on.get(followed).copied() else {
                on_path.remove(&id);
                ordered.extend(stories.remove(&id));
                continue;
            };
            path.push((id, followed + 1));
            if on_path.contains(&next) {
                let rest = path.iter().map(|(it, _)| *it).skip_while(|it| *it != next);
                let mut names: Vec<_> =
                    [id].into_iter().chain(rest).take(21).map(|it| it.to_string()).collect();
                if names.last() != Some(&id.to_string()) {
                    names.push("…".into());
                }
                problems.push(rows.get(&id).unwrap_or(&stories[&id].place).problem(
                    format!("story {id} depends on itself: {}", names.join(" → ")),
                    "remove one of these dependencies",
                ));
            } else if stories.contains_key(&next) {
                on_path.insert(next);
                path.push((next, 0));
            }
        }
    }
    ordered
}
