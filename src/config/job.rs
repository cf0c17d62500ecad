//! The keys that say how a job is run and what tools it has. An agent can carry them as well as a station.

/// Declares a struct with the job keys after its own. Serde's `flatten` would lose both the check
/// for unknown keys and their places in the file.
macro_rules! with_job_keys {
    ($(#[$attribute:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            $($own)*
            /// The labels of the runner to use. Default: ubuntu-latest.
            pub runs_on: Option<Form<String, Vec<String>>>,
            /// A job of the caller workflow to run in, in place of the default one.
            pub job: Option<Name>,
            /// The folder to work in, from the repository's root.
            pub directory: Option<Name>,
            /// A script in .github/beltline/ that runs before the worker, on the card's commit.
            pub setup: Option<Name>,
            /// Environment variables for the worker.
            pub env: Option<Located<BTreeMap<String, String>>>,
            /// Repository secrets that the worker gets as environment variables.
            pub secrets: Option<Vec<Name>>,
            /// The MCP servers that the agent gets: playwright, context7, sentry, or any under `mcp` at the top.
            pub mcp: Option<Vec<Name>>,
            /// Folders in .github/beltline/skills/ that the agent gets as skills.
            pub skills: Option<Vec<Name>>,
            /// With false, the worker runs without isolation, and can reach all that the job can.
            pub isolate: Option<bool>,
            /// A name that only one card at a time may work under.
            pub lock: Option<Name>,
            /// Commands that the runner runs after the worker. A pass stands only if each ends as expected.
            pub verify: Option<Vec<Form<String, Verification>>>,
            /// How long the worker may take. Default: 1h for a job.
            pub timeout: Option<Located<Duration>>,
            /// How long the worker may print nothing before it is stopped. Default: 30m for an agent.
            pub silence: Option<Located<Duration>>,
        }
    };
}
pub(super) use with_job_keys;
