//! A small local GitHub, for rehearsing a factory and for tests.

pub mod actions;
