//! Reads the result of a SQL query as Arrow batches, exactly or not at all.
//!
//! A [`request::Request`] goes to a [`dialect`], which connects through [`odbc`], [`postgres`],
//! `mysql` or SQLite's library and plans the columns. Values pass through [`decode`] into [`batch`]es, which
//! worker threads hand to the caller through a [`stream::Stream`].

pub mod batch;
pub mod decode;
pub mod dialect;
pub mod error;
mod ffi;
mod mysql;
pub mod odbc;
pub mod postgres;
#[cfg(feature = "python")]
mod python;
pub mod request;
mod scan;
mod session;
mod sql;
pub mod stream;
mod types;
