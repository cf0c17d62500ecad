//! Creating the GitHub App, and the folder in which its credentials are kept.

mod home;

pub use home::Home;
