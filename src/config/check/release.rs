//! A `release` that names a column which its line lacks, or that could never hold its cap.

use super::Check;
use crate::config::{Problem, Station, same_name};

impl Check<'_> {
    /// `first` is a station of the line.
    pub(super) fn release(&mut self, first: Station) {
        let Some(release) = &first.line.release else { return };
        let station = |name: &str| first.factory.station(first.line_name, name);
        let counts = || release.counts.iter().flatten();
        for name in [&release.from, &release.to].into_iter().chain(counts()) {
            if station(name).is_none() && !self.is_full() {
                let known = first.line.columns().map(|column| column.as_str());
                self.found.push(Problem::unknown(&name.span, "column", name, known));
            }
        }
        if station(&release.from).is_some_and(|it| !it.steps().is_empty() || it.closes().is_some())
        {
            let help = "cards wait in `from`, so use a column with no worker and no `closes`";
            self.add(&release.from, "cards do not rest in this column", help);
        }
        if same_name(&release.from, &release.to) {
            let help = "`to` is the column where work begins";
            self.add(&release.to, "cards would be released to where they wait", help);
        } else if station(&release.to).is_some_and(|it| it.closes().is_some())
            || release.counts.is_some() && !counts().any(|name| same_name(name, &release.to))
        {
            let help = "use a column that does not close its cards, and list it in any `counts`";
            self.add(&release.to, "the cap would not count the cards released here", help);
        }
        for name in counts().filter(|name| same_name(name, &release.from)) {
            self.add(name, "waiting cards would fill the cap", "remove this column from `counts`");
        }
        if release.cap.value == 0 {
            self.add(&release.cap, "with `cap: 0` nothing could be released", "use 1 or more");
        }
        release.condition.iter().for_each(|condition| self.condition(first, condition));
    }
}
