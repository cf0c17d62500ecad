//! Reads where a plan's cards stand, for `beltline plan status`.

use std::collections::BTreeMap;

use super::App;
use crate::github::{Error, Result};
use crate::plan::{Id, Standing};

impl App {
    /// Every card that is filed under an epic's or a story's key.
    pub async fn standings(&self, repository: Option<&str>) -> Result<BTreeMap<Id, Standing>> {
        let site = self.site_named(repository).await?;
        let (setup, keys) = tokio::try_join!(self.ready(&site), site.repo.filed_cards(None))?;
        // Without its board, every card of a line would seem not to have started.
        let has_boards = |it: &crate::config::Factory| it.lines.len() == setup.boards.len();
        if !setup.factory.as_ref().is_some_and(has_boards) {
            let why = setup.problems.join("\n");
            return Err(Error::Unusable(format!("the board cannot be read: {why}")));
        }
        let planned = keys.iter().filter_map(|filed| {
            let id = Id::parse(&filed.stamp.key)?;
            id.key().eq_ignore_ascii_case(&filed.stamp.key).then_some((id, filed))
        });
        let (ids, filed): (Vec<_>, Vec<_>) = planned.unzip();
        let read = site.repo.standings(&Vec::from_iter(filed.iter().map(|it| &*it.id))).await?;
        let standings = filed
            .iter()
            .zip(read)
            .map(|(filed, (closed, items))| Standing::new(&setup, filed.number, closed, &items));
        Ok(ids.into_iter().zip(standings).collect())
    }
}
