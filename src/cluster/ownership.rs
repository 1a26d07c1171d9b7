//! Knows what the tool created, so that it writes to nothing else unasked, and drops nothing else ever.
//!
//! Built-in tables carry a comment. A user's DDL runs as it is written, so what it makes goes into a register.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use scylla::statement::{Consistency, Statement};
use uuid::Uuid;

use super::connection::bounded;
use super::{Connection, Rows, TableDefinition};
use crate::cql::{Name, Object, identifier};

/// The comment by which the tool knows its own tables.
pub(super) const MARK: &str = "created by lwt-stress";
const REGISTER: &str = "lwt_stress_created";

#[derive(Debug, Default)]
pub struct Inventory {
    /// Each table, view and type of a keyspace, and whether the tool created it.
    pub objects: BTreeMap<(Object, String), bool>,
    pub created_keyspace: bool,
}

impl Inventory {
    pub fn is_ours(&self, table: &str) -> Option<bool> {
        self.objects.get(&(Object::Table, table.to_owned())).copied()
    }
}

impl Connection {
    pub async fn query(&self, cql: &str, values: impl scylla::serialize::row::SerializeRow) -> Result<Rows> {
        Ok(Rows::new(bounded(self.session.query_unpaged(cql, values)).await?))
    }

    /// For the tool's own small tables: at QUORUM, or with nodes down at what is left.
    pub async fn query_own(&self, cql: &str, values: impl scylla::serialize::row::SerializeRow + Copy) -> Result<Rows> {
        let mut statement = Statement::new(cql);
        statement.set_consistency(Consistency::Quorum);
        match bounded(self.session.query_unpaged(statement, values)).await {
            Ok(result) => Ok(Rows::new(result)),
            Err(_) => self.query(cql, values).await,
        }
    }

    /// Each object with its id, and whether it carries the mark. A type has no id.
    async fn objects(&self, keyspace: &str) -> Result<BTreeMap<(Object, String), (Option<Uuid>, bool)>> {
        let mut objects = BTreeMap::new();
        for (object, columns, table) in [
            (Object::Table, "table_name AS name, id, comment", "tables"),
            (Object::View, "view_name AS name, id", "views"),
            (Object::Type, "type_name AS name", "types"),
        ] {
            let rows = self
                .query(&format!("SELECT {columns} FROM system_schema.{table} WHERE keyspace_name = ?"), (keyspace,))
                .await?;
            let (mut ids, mut comments) = (rows.column::<Uuid>("id"), rows.column::<&str>("comment"));
            for name in rows.column::<String>("name").flatten() {
                objects.insert((object, name), (ids.next().flatten(), comments.next().flatten() == Some(MARK)));
            }
        }
        Ok(objects)
    }

    pub async fn inventory(&self, keyspace: &str) -> Result<Inventory> {
        let objects = self.objects(keyspace).await.context("cannot read the schema")?;
        let mut registered = BTreeSet::new();
        if objects.get(&(Object::Table, REGISTER.into())).is_some_and(|(_, marked)| *marked) {
            // What cannot be read counts as somebody else's.
            let rows = self
                .query_own(&format!("SELECT object, name, id FROM {}.{REGISTER}", identifier(keyspace)), ())
                .await
                .unwrap_or_default();
            let entries =
                rows.column::<&str>("object").zip(rows.column::<String>("name")).zip(rows.column::<Uuid>("id"));
            registered.extend(
                entries.filter_map(|((object, name), id)| Some(((object?.parse::<Object>().ok()?, name?), id))),
            );
        }
        // By id, since somebody may have dropped a table and made another of its name.
        let objects = objects
            .into_iter()
            .map(|(object, (id, marked))| (object.clone(), marked || registered.contains(&(object, id))));
        Ok(Inventory {
            objects: objects.collect(),
            created_keyspace: registered.contains(&((Object::Keyspace, keyspace.into()), None)),
        })
    }

    pub(super) async fn register(&self, object: Object, name: &Name) -> Result<()> {
        let register = TableDefinition::plain(REGISTER, "object text, name text, id uuid, PRIMARY KEY (object, name)");
        self.ensure_tables(&name.keyspace, &[register]).await?;
        let id = self.objects(&name.keyspace).await?.get(&(object, name.name.clone())).and_then(|(id, _)| *id);
        let insert =
            format!("INSERT INTO {}.{REGISTER} (object, name, id) VALUES (?, ?, ?)", identifier(&name.keyspace));
        self.query_own(&insert, (object.word(), name.name.as_str(), id)).await.map(drop)
    }

    /// The keyspaces with a table that carries the mark.
    pub async fn marked_keyspaces(&self) -> Result<BTreeSet<String>> {
        let rows = self.query("SELECT keyspace_name, comment FROM system_schema.tables", ()).await?;
        let tables = rows.column::<String>("keyspace_name").zip(rows.column::<&str>("comment"));
        Ok(tables.filter_map(|(keyspace, comment)| keyspace.filter(|_| comment == Some(MARK))).collect())
    }

    /// The statements that remove what the tool created in a keyspace, and the names of what they leave.
    pub async fn removal(&self, keyspace: &str) -> Result<(Vec<String>, Vec<String>)> {
        let Inventory { objects, created_keyspace } = self.inventory(keyspace).await?;
        let (mut ours, theirs): (Vec<_>, Vec<_>) = objects.into_iter().partition(|(_, ours)| *ours);
        let mut kept: Vec<_> = theirs.into_iter().map(|((object, name), _)| format!("{object} {name}")).collect();
        let functions = self
            .query("SELECT function_name FROM system_schema.functions WHERE keyspace_name = ?", (keyspace,))
            .await?;
        kept.extend(functions.column::<&str>("function_name").flatten().map(|name| format!("function {name}")));
        let aggregates = self
            .query("SELECT aggregate_name FROM system_schema.aggregates WHERE keyspace_name = ?", (keyspace,))
            .await?;
        kept.extend(aggregates.column::<&str>("aggregate_name").flatten().map(|name| format!("aggregate {name}")));
        if created_keyspace && kept.is_empty() {
            return Ok((vec![format!("DROP KEYSPACE {}", identifier(keyspace))], kept));
        }
        // Views before their tables, tables before their types, and the register last.
        ours.sort_by_key(|((object, name), _)| (name == REGISTER, std::cmp::Reverse(*object)));
        let drop = |((object, name), _): ((Object, String), bool)| {
            format!("DROP {} {}", object.word().to_uppercase(), Name { keyspace: keyspace.into(), name }.cql())
        };
        Ok((ours.into_iter().map(drop).collect(), kept))
    }
}
