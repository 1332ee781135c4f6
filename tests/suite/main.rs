//! The tests of the public interface, in one program so that generic code is compiled once.

#[macro_use]
mod support;

mod bad_input;
mod bitwise;
mod by_hand;
mod cases;
mod certified;
mod criteria;
mod files;
mod guard;
mod learning;
mod models;
mod policy;
mod running;
mod scalars;
mod sets;
mod specification;
mod study;
