//! Beltline's pure modules on their own, so that a fuzz build leaves out the network and the sandbox.

#[path = "../src/card/mod.rs"]
pub mod card;
#[path = "../src/config/mod.rs"]
pub mod config;
#[path = "../tests/stories/properties/oracle.rs"]
pub mod oracle;
