//! A connection through libmariadb, and small queries on it.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_uint, c_ulong, c_void};
use std::net::{Shutdown, TcpStream};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use super::api::{API, Api, Handle};
use crate::error::{Error, Kind, Result};
use crate::ffi::{c_text, duplicate_socket, text};
use crate::session::{Session, TextRow};
use crate::stream::{Control, Interrupt};

/// Values of `enum mysql_option`.
mod option {
    pub const CONNECT_TIMEOUT: u32 = 0;
    pub const CHARSET: u32 = 7;
    pub const LOCAL_INFILE: u32 = 8;
    pub const PROTOCOL: u32 = 9;
    pub const VERIFY_SERVER: u32 = 21;
    pub const KEY: u32 = 25;
    pub const CERTIFICATE: u32 = 26;
    pub const AUTHORITY: u32 = 27;
    pub const AUTHORITIES: u32 = 28;
    pub const CIPHER: u32 = 29;
    pub const USE_TLS: u32 = 38;
    pub const KEY_PASSWORD: u32 = 7003;
}
const TCP: c_uint = 1;
const UNIX_SOCKET: c_uint = 2;
/// Lets an `init_command` call a procedure. Several statements in one text stay forbidden.
const CLIENT_MULTI_RESULTS: c_ulong = 1 << 17;

#[derive(Default)]
pub struct Settings<'a> {
    pub host: Option<&'a str>,
    pub port: u16,
    pub socket: Option<&'a str>,
    pub user: Option<&'a str>,
    pub password: Option<&'a str>,
    pub database: Option<&'a str>,
    pub timeout_seconds: u32,
    /// If the server offers it.
    pub uses_tls: bool,
    /// Its host name, and with no authority given, the system's ones.
    pub verifies_server: bool,
    pub authority: Option<&'a str>,
    pub authorities: Option<&'a str>,
    pub certificate: Option<&'a str>,
    pub key: Option<&'a str>,
    pub key_password: Option<&'a str>,
    pub cipher: Option<&'a str>,
}

pub struct Connection {
    pub(super) api: &'static Api,
    pub(super) raw: *mut Handle,
    socket: Option<Arc<TcpStream>>,
    control: Arc<Control>,
    interrupt: Option<Interrupt>,
}

impl Connection {
    pub fn open(settings: &Settings, control: &Arc<Control>) -> Result<Self> {
        let unusable = || Error::new(Kind::Driver, "libmariadb cannot be set up. Install it again.");
        let api = API.as_ref().ok_or_else(unusable)?;
        // SAFETY: given null, it makes a handle.
        let raw = Some(unsafe { (api.mysql_init)(null_mut()) })
            .filter(|raw| !raw.is_null())
            .ok_or_else(unusable)?;
        let mut this = Self { api, raw, socket: None, control: control.clone(), interrupt: None };
        this.configure(settings)?;

        let optional = |value: Option<&str>| value.map(c_text).transpose();
        let (host, user, socket) =
            (optional(settings.host)?, optional(settings.user)?, optional(settings.socket)?);
        // Without a password it would take the environment's, which PyMySQL does not.
        let (password, database) =
            (c_text(settings.password.unwrap_or_default())?, optional(settings.database)?);
        let [host, user, database, socket] = [&host, &user, &database, &socket]
            .map(|value| value.as_deref().map_or(null(), |value| value.as_ptr()));
        let port = settings.port.into();
        // SAFETY: each text is null or ends in NUL, and outlives the call. An open connection has a socket.
        this.socket = unsafe {
            if (api.mysql_real_connect)(
                raw,
                host,
                user,
                password.as_ptr(),
                database,
                port,
                socket,
                CLIENT_MULTI_RESULTS,
            )
            .is_null()
            {
                return Err(Error::connect(&text((api.mysql_error)(raw))));
            }
            duplicate_socket((api.mysql_get_socket)(raw)).map(Arc::new)
        };
        let probes = TcpKeepalive::new()
            .with_time(Duration::from_secs(30))
            .with_interval(Duration::from_secs(10))
            .with_retries(3);
        // A Unix socket refuses this, and does not need it.
        let _ = this.socket.as_deref().map(|socket| SockRef::from(socket).set_tcp_keepalive(&probes));
        this.on_stop(|| {})?;
        Ok(this)
    }

    fn configure(&mut self, settings: &Settings) -> Result<()> {
        // SAFETY: each option below is given a pointer to the type that it takes, and copies its value.
        let set =
            |option, value: *const c_void| match unsafe { (self.api.mysql_options)(self.raw, option, value) }
            {
                0 => Ok(()),
                _ => Err(Error::new(
                    Kind::Driver,
                    format!("libmariadb lacks its option {option}. Install a newer one."),
                )),
            };
        let numbers: [(_, c_uint); 3] = [
            (option::CONNECT_TIMEOUT, settings.timeout_seconds),
            // Left to itself, it takes localhost for the socket.
            (option::PROTOCOL, if settings.socket.is_some() { UNIX_SOCKET } else { TCP }),
            // Or the server could ask for any of our files.
            (option::LOCAL_INFILE, 0),
        ];
        numbers.iter().try_for_each(|(option, value)| set(*option, std::ptr::from_ref(value).cast()))?;
        let flags = [(option::USE_TLS, settings.uses_tls), (option::VERIFY_SERVER, settings.verifies_server)];
        flags.iter().try_for_each(|(option, value)| set(*option, std::ptr::from_ref(value).cast()))?;
        for (option, value) in [
            (option::CHARSET, Some("utf8mb4")),
            (option::AUTHORITY, settings.authority),
            (option::AUTHORITIES, settings.authorities),
            (option::CERTIFICATE, settings.certificate),
            (option::KEY, settings.key),
            (option::KEY_PASSWORD, settings.key_password),
            (option::CIPHER, settings.cipher),
        ] {
            value
                .map(c_text)
                .transpose()?
                .map_or(Ok(()), |value: CString| set(option, value.as_ptr().cast()))?;
        }
        Ok(())
    }

    /// When the read is stopped, the socket is shut, which frees the reading thread, and `then` runs.
    pub fn on_stop(&mut self, then: impl Fn() + Send + Sync + 'static) -> Result<()> {
        let socket = self.socket.clone();
        self.interrupt = Some(self.control.on_stop(move || {
            shut(socket.as_deref());
            then();
        })?);
        Ok(())
    }

    /// Makes the connection useless, so that the library does not read a result to its end.
    pub(super) fn abandon(&self) {
        shut(self.socket.as_deref());
    }

    pub(super) fn last_error(&self) -> Error {
        let Self { api, raw, .. } = *self;
        // SAFETY: the handle is alive, and has these texts at all times.
        unsafe { error((api.mysql_errno)(raw), (api.mysql_sqlstate)(raw), (api.mysql_error)(raw)) }
    }
}

fn shut(socket: Option<&TcpStream>) {
    let _ = socket.map(|socket| socket.shutdown(Shutdown::Both));
}

/// # Safety
///
/// Both texts end in NUL.
pub(super) unsafe fn error(code: c_uint, state: *const c_char, message: *const c_char) -> Error {
    // A lost connection has a general state, with TLS (2026) and without.
    let is_lost = [2006, 2013, 2026].contains(&code);
    // SAFETY: the caller's promise.
    unsafe { Error::server(&if is_lost { "08S01".into() } else { text(state) }, &text(message)) }
}

impl Session for Connection {
    fn query(&mut self, sql: &str) -> Result<Vec<TextRow>> {
        let Self { api, raw, .. } = *self;
        let mut rows = Vec::new();
        // SAFETY: the handle is open. A row has a text or null for each field, until its result is freed.
        unsafe {
            let mut status = (api.mysql_real_query)(raw, sql.as_ptr().cast(), sql.len() as c_ulong);
            while status == 0 {
                let result = (api.mysql_store_result)(raw);
                if !result.is_null() {
                    let count = (api.mysql_num_fields)(result) as usize;
                    while let Some(row) = Some((api.mysql_fetch_row)(result)).filter(|row| !row.is_null()) {
                        let values = std::slice::from_raw_parts(row, count).iter();
                        rows.push(values.map(|value| (!value.is_null()).then(|| text(*value))).collect());
                    }
                    (api.mysql_free_result)(result);
                } else if (api.mysql_errno)(raw) != 0 {
                    break;
                }
                status = (api.mysql_next_result)(raw);
            }
            if (api.mysql_errno)(raw) == 0 { Ok(rows) } else { Err(self.last_error()) }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and is not used again.
        unsafe { (self.api.mysql_close)(self.raw) }
    }
}
