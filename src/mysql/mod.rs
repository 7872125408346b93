//! Reading through MySQL's own binary protocol, with MariaDB's client library.

mod api;
mod connection;
mod greeting;
mod login;
mod moment;
mod statement;

pub use api::{Type, is_installed};
pub use connection::Connection;
pub use login::{Settings, Tls};
pub use statement::{Field, Value};
