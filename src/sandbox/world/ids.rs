//! One id type per kind of thing, each with its REST number and its GraphQL node id.

use std::fmt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

const SMALL: u64 = 1_000;
/// Where GitHub's ids have outgrown 32 bits, ours start beyond them too.
const LARGE: u64 = 5_000_000_000;

pub(super) trait Id {
    fn from_serial(serial: u64) -> Self;
}

/// The opaque id that GraphQL shows.
pub fn node_id(prefix: &str, number: u64) -> String {
    format!("{prefix}_{}", BASE64_URL_SAFE_NO_PAD.encode(number.to_be_bytes()))
}

fn number_in(node: &str, prefix: &str) -> Option<u64> {
    let bytes =
        BASE64_URL_SAFE_NO_PAD.decode(node.strip_prefix(prefix)?.strip_prefix('_')?).ok()?;
    Some(u64::from_be_bytes(bytes.try_into().ok()?))
}

macro_rules! ids {
    ($($name:ident $prefix:literal $first:ident,)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl $name {
            pub fn node_id(self) -> String {
                node_id($prefix, self.0)
            }

            /// `None` if `node` is no id of this kind. It says nothing of whether the thing exists.
            pub fn from_node_id(node: &str) -> Option<Self> {
                number_in(node, $prefix).map(Self)
            }
        }

        impl Id for $name {
            fn from_serial(serial: u64) -> Self {
                Self($first + serial)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    AccountId "U" SMALL,
    InstallationId "IN" SMALL,
    TokenId "TO" SMALL,
    RepoId "R" SMALL,
    LabelId "LA" LARGE,
    IssueId "I" LARGE,
    IssueEventId "IE" LARGE,
    PullId "PR" LARGE,
    CommentId "IC" LARGE,
    ReviewId "PRR" LARGE,
    ReviewCommentId "PRRC" LARGE,
    QueueEntryId "MQE" LARGE,
    ProjectId "PVT" SMALL,
    FieldId "PVTSSF" SMALL,
    ViewId "PVTV" SMALL,
    BuiltInId "PWF" SMALL,
    ItemId "PVTI" LARGE,
    DraftId "DI" LARGE,
    WorkflowId "W" SMALL,
    RunId "WFR" LARGE,
    JobId "CR" LARGE,
    StatusId "SC" LARGE,
    ArtifactId "AR" LARGE,
    ImageId "UA" LARGE,
}
