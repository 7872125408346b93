//! The native path: prepared statements in libmariadb, which streams any result.

use std::sync::Arc;

use arrow_schema::DataType;
use odbc_sys::CDataType::{Binary, Char, Double};
use odbc_sys::SqlDataType as Sql;

use super::{Path, Planned, changed_columns};
use crate::batch::Batcher;
use crate::decode::Cell;
use crate::error::Result;
use crate::mysql::{Connection, Field, Settings, Tls, Type, Value};
use crate::odbc::{Described, Keywords};
use crate::request::{Request, check_column_count};
use crate::stream::Control;

/// The settings come under the names that the ODBC drivers have for them.
pub fn connect(keywords: &Keywords, request: &Request, control: &Arc<Control>) -> Result<Connection> {
    let get = |key| keywords.get(key);
    let settings = Settings {
        host: get("SERVER"),
        port: get("PORT").and_then(|port| port.parse().ok()).unwrap_or(0),
        socket: get("SOCKET"),
        user: get("UID"),
        password: get("PWD"),
        database: get("DATABASE"),
        timeout_seconds: request.connect_seconds(),
        tls: Tls::named(get("SSLMODE").unwrap_or_default())?,
        authority: get("SSLCA"),
        authorities: get("SSLCAPATH"),
        certificate: get("SSLCERT"),
        key: get("SSLKEY"),
        key_password: get("TLSKEYPWD"),
        cipher: get("SSLCIPHER"),
    };
    Connection::open(&settings, control)
}

impl Path for Connection {
    type Plan = ();
    const IS_BINARY: bool = true;

    fn passes_utf8(&self) -> bool {
        true
    }

    fn describe_query(&mut self, sql: &str) -> Result<Vec<Described>> {
        let fields = self.prepare(sql)?.fields();
        check_column_count(fields.len())?;
        Ok(fields.into_iter().map(described).collect())
    }

    fn receives_whole_floats(&mut self) -> bool {
        true
    }

    fn kill_on_stop(&mut self, kill: impl Fn() + Send + Sync + 'static) -> Result<()> {
        self.on_stop(kill)
    }

    fn plan(&mut self, _: &Planned, _: &Control) -> Result<((), String)> {
        Ok(((), "MySQL's binary protocol".into()))
    }

    fn read(&mut self, planned: &Planned, _: &(), part: Option<&str>, batcher: &mut Batcher) -> Result<()> {
        let mut statement = self.prepare(&planned.select.sql(part))?;
        let fields = statement.execute()?;
        if fields.len() != planned.columns.len() {
            return Err(changed_columns());
        }
        while statement.fetch()? {
            for (index, ((wanted, transfer), field)) in planned.columns.iter().zip(&fields).enumerate() {
                let mut push_bytes = |bytes: &[u8]| batcher.push_bytes(index, Some(bytes), transfer.decoder);
                match (statement.value(index)?, transfer.binding.c_type) {
                    (Value::Null, _) => {}
                    (Value::Integer(value), _) => batcher.push(index, Ok(Cell::Int(value)))?,
                    (Value::Double(bytes), Double) | (Value::Bytes(bytes), Char | Binary) => {
                        push_bytes(bytes)?
                    }
                    (Value::Moment(moment), Char) => match (field.kind, wanted.data_type()) {
                        (Type::DATE, DataType::Date32)
                        | (Type::TIME, DataType::Time64(_))
                        | (Type::DATETIME | Type::TIMESTAMP, DataType::Timestamp(..)) => {
                            batcher.push(index, moment.cell(field.kind))?;
                        }
                        _ => push_bytes(moment.text(field.kind, field.decimals).as_bytes())?,
                    },
                    _ => return Err(changed_columns()),
                }
            }
            batcher.end_row()?;
        }
        Ok(())
    }
}

/// In ODBC's terms, so that both paths share one table of types.
fn described(field: Field) -> Described {
    let (sql_type, type_name) = match field.kind {
        Type::TINY | Type::SHORT | Type::INT24 | Type::LONG | Type::YEAR => (Sql::INTEGER, ""),
        Type::LONGLONG => (Sql::EXT_BIG_INT, ""),
        Type::FLOAT => (Sql::REAL, ""),
        Type::DOUBLE => (Sql::DOUBLE, ""),
        Type::DECIMAL | Type::OLD_DECIMAL => (Sql::DECIMAL, ""),
        Type::DATE => (Sql::DATE, ""),
        Type::TIME => (Sql::TIME, ""),
        Type::DATETIME | Type::TIMESTAMP => (Sql::TIMESTAMP, ""),
        Type::BIT => (Sql::EXT_BINARY, "bit"),
        Type::VECTOR => (Sql::EXT_BINARY, "vector"),
        Type::JSON => (Sql::VARCHAR, "json"),
        Type::NULL => (Sql::VARCHAR, ""),
        _ if field.is_binary => (Sql::EXT_BINARY, ""),
        _ => (Sql::VARCHAR, ""),
    };
    let signs = usize::from(field.decimals > 0) + usize::from(!field.is_unsigned);
    Described {
        size: field.length.saturating_sub(if sql_type == Sql::DECIMAL { signs } else { 0 }),
        scale: field.decimals as i16,
        unsigned: field.is_unsigned,
        type_name: type_name.into(),
        name: field.name,
        sql_type,
    }
}
