//! Where the casts go, so that a query keeps its order and its limit.

use odbc_sys::SqlDataType;

use super::Path;
use super::session::Server;
use super::types::{cast, is_float};
use crate::error::{Error, Result};
use crate::odbc::Described;
use crate::sql::{PlainSelect, aliases, quote};

pub enum Select {
    /// A plain query with its select list replaced by these values.
    Plain(PlainSelect, String),
    /// Any other, inside one that casts.
    Wrapped(String),
    AsWritten(String),
}

impl Select {
    pub(super) fn plan<P: Path>(
        connection: &mut P,
        server: Server,
        sql: &str,
        plain: Option<PlainSelect>,
        columns: &[Described],
    ) -> Result<Self> {
        let values = |name: fn(usize, &Described) -> String| {
            let casts = columns
                .iter()
                .enumerate()
                .map(|(index, column)| cast(column, name(index, column), P::IS_BINARY));
            casts.collect::<Vec<_>>().join(", ")
        };
        if let Some(plain) = plain {
            return Ok(Self::Plain(plain, values(|_, column| quote(&column.name, '`'))));
        }
        let rounds = columns.iter().any(is_float) && !connection.receives_whole_floats();
        if server == Server::MySql
            && (rounds || columns.iter().any(|column| ["bit", "vector"].contains(&&*column.type_name)))
        {
            let (values, names) = (values(|index, _| format!("c{index}")), aliases(columns.len()));
            return Ok(Self::Wrapped(format!("SELECT {values} FROM ({sql}\n) AS q({names})")));
        }
        // MariaDB does not keep the order of a subquery, not even of one with a limit.
        match columns.iter().find(|column| rounds && column.sql_type == SqlDataType::REAL) {
            Some(Described { name, .. }) => Err(Error::query(format!(
                "Column {name}: this driver gives only six digits of a FLOAT in such a query.\n\
                 Select it as a double: {name} * 1e0."
            ))),
            None => Ok(Self::AsWritten(sql.to_owned())),
        }
    }

    pub fn sql(&self, part: Option<&str>) -> String {
        match self {
            Self::Plain(plain, values) => plain.select(values, part),
            Self::Wrapped(sql) | Self::AsWritten(sql) => sql.clone(),
        }
    }

    pub fn is_cast(&self) -> bool {
        !matches!(self, Self::AsWritten(_))
    }

    pub fn plain(&self) -> Option<&PlainSelect> {
        if let Self::Plain(plain, _) = self { Some(plain) } else { None }
    }
}
