//! Stories: the real App and runner against the sandbox.

mod app;
mod bad_input;
mod check;
mod demo;
mod doctor;
mod gates;
mod help;
mod init;
mod logs;
mod operating;
mod panel;
mod properties;
mod pull_cards;
mod routines;
mod runner;
mod sandbox_checks;
mod sandbox_faults;
mod sandbox_graphql;
mod sandbox_merging;
mod sandbox_rest;
mod serverless;
mod setup;
mod shop;
mod simulation;
mod station;
mod workflows;
