//! What a user's statement does, and what each of its markers stands for.

use std::ops::Range;

use super::tokens::{Kind, Name, Token, rewrite, tokens};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Select,
    Insert,
    Update,
    Delete,
    Batch,
    Transaction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clause {
    Select,
    /// The columns that an INSERT lists.
    Columns,
    /// After SET or VALUES.
    Assignment,
    Where,
    Condition,
    Using,
    Ttl,
    Timestamp,
    Limit,
    /// Compared with `token(...)`.
    Token,
    Other,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Marker {
    pub name: Option<String>,
    pub column: Option<String>,
    pub clause: Clause,
    /// Its place in [`Statement::tables`].
    pub table: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Statement {
    text: String,
    names: Vec<(Name, Range<usize>)>,
    pub verb: Verb,
    pub markers: Vec<Marker>,
    /// Its reply begins with `[applied]`.
    pub conditional: bool,
    pub if_not_exists: bool,
    pub writes: bool,
    pub deletes: bool,
    pub expires: bool,
    /// `*` stands for all.
    selected: Vec<String>,
    where_span: Range<usize>,
}

/// Where the reader stands within one statement of a batch.
struct Position {
    clause: Clause,
    /// The columns that the next markers stand for: an INSERT's list, or the left side of a relation.
    columns: Vec<String>,
    place: usize,
    left_side: bool,
    depth: u32,
    inserting: bool,
    /// The first table of this statement.
    table: usize,
}

impl Statement {
    /// A table without a keyspace lies in `keyspace`.
    pub fn parse(text: &str, keyspace: &str) -> Result<Self, String> {
        let tokens = tokens(text)?;
        let verb = match &tokens.iter().take(2).map(Token::word).collect::<Vec<_>>()[..] {
            ["select", _] => Verb::Select,
            ["insert", _] => Verb::Insert,
            ["update", _] => Verb::Update,
            ["delete", _] => Verb::Delete,
            ["begin", "transaction"] => Verb::Transaction,
            ["begin", _] => Verb::Batch,
            _ => {
                return Err(
                    "this is no SELECT, INSERT, UPDATE, DELETE, batch or transaction; DDL belongs under `schema`"
                        .into(),
                );
            }
        };
        let mut statement = Self {
            text: text.to_owned(),
            names: Vec::new(),
            verb,
            markers: Vec::new(),
            conditional: false,
            if_not_exists: false,
            writes: false,
            deletes: false,
            expires: false,
            selected: Vec::new(),
            where_span: 0..0,
        };
        let mut at = Position {
            clause: Clause::Other,
            columns: Vec::new(),
            place: 0,
            left_side: false,
            depth: 0,
            inserting: false,
            table: 0,
        };
        let mut rest = &tokens[..];
        while let Some((token, after)) = rest.split_first() {
            rest = after;
            if !statement.keyword(token, after, &mut at) {
                statement.other(token, after, &mut at);
            }
            if matches!(token.word(), "from" | "into" | "update") {
                let (name, length) = Name::at(after, keyspace)
                    .ok_or_else(|| format!("a table must follow {}", token.word().to_uppercase()))?;
                statement.names.push((name, after[0].span.start..after[length - 1].span.end));
                rest = &after[length..];
            }
        }
        if statement.names.is_empty() {
            return Err("the statement names no table".into());
        }
        let last = statement.names.len() - 1;
        statement.markers.iter_mut().for_each(|marker| marker.table = marker.table.min(last));
        Ok(statement)
    }

    /// Whether the token began a clause.
    fn keyword(&mut self, token: &Token, after: &[Token], at: &mut Position) -> bool {
        let (word, using) = (token.word(), matches!(at.clause, Clause::Using | Clause::Ttl | Clause::Timestamp));
        if matches!(word, "select" | "insert" | "update" | "delete") {
            (at.table, at.inserting, at.depth) = (self.names.len(), word == "insert", 0);
            self.writes |= word != "select";
            self.deletes |= word == "delete";
        }
        at.clause = match word {
            "select" => Clause::Select,
            "into" => Clause::Columns,
            "values" if at.clause == Clause::Columns && at.depth == 0 => Clause::Assignment,
            "set" => Clause::Assignment,
            "where" => Clause::Where,
            "if" => Clause::Condition,
            "using" => Clause::Using,
            "ttl" if using => Clause::Ttl,
            "timestamp" if using => Clause::Timestamp,
            "limit" => Clause::Limit,
            "and" if at.clause == Clause::Token => Clause::Where,
            "and" => at.clause,
            "from" | "order" | "insert" | "update" | "delete" | "apply" => Clause::Other,
            _ => return false,
        };
        self.expires |= at.clause == Clause::Ttl;
        if word == "where" {
            self.where_span = token.span.start..token.span.end;
        }
        if word == "if" && self.verb != Verb::Transaction {
            self.conditional = true;
            self.if_not_exists |= after.first().is_some_and(|next| next.word() == "not");
        }
        (at.place, at.left_side) = (0, word != "values");
        if word != "values" {
            at.columns.clear();
        }
        true
    }

    fn other(&mut self, token: &Token, after: &[Token], at: &mut Position) {
        if at.clause == Clause::Where && !token.is(';') {
            self.where_span.end = token.span.end;
        }
        let assigning = at.clause == Clause::Assignment;
        match &token.kind {
            Kind::Marker(name) => {
                let column = at.columns.get(at.place % at.columns.len().max(1)).cloned();
                self.markers.push(Marker { name: name.clone(), column, clause: at.clause, table: at.table });
            }
            Kind::Symbol('(' | '[' | '{') => at.depth += 1,
            Kind::Symbol(')' | ']' | '}') => at.depth = at.depth.saturating_sub(1),
            Kind::Symbol(',') if assigning && !at.inserting && at.depth == 0 => {
                (at.columns, at.left_side) = (Vec::new(), true)
            }
            Kind::Symbol(',') if !at.left_side && (at.depth == 1 || !assigning) => at.place += 1,
            Kind::Symbol('*') if at.clause == Clause::Select && at.depth == 0 => self.selected.push("*".into()),
            Kind::Symbol('=' | '<' | '>' | '!' | '+' | '-') => at.left_side = false,
            Kind::Word(word) if word == "token" && at.clause == Clause::Where => at.clause = Clause::Token,
            Kind::Word(word)
                if !at.columns.is_empty() && at.depth == 0 && matches!(word.as_str(), "in" | "contains" | "like") =>
            {
                at.left_side = false
            }
            Kind::Word(name) | Kind::Quoted(name) if at.clause == Clause::Select => {
                let renamed_or_called = after.first().is_some_and(|next| next.word() == "as" || next.is('('));
                self.selected.extend((at.depth == 0 && !renamed_or_called).then(|| name.clone()));
            }
            // Only an INSERT's list and a tuple have several; in `m[k]` and `u.f`, the first name is the column.
            Kind::Word(name) | Kind::Quoted(name)
                if at.left_side && (at.columns.is_empty() || at.depth == 1 && !assigning) =>
            {
                at.columns.push(name.clone());
            }
            _ => {}
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = &Name> {
        self.names.iter().map(|(name, _)| name)
    }

    pub fn table(&self, place: usize) -> &Name {
        &self.names[place].0
    }

    pub fn selects(&self, column: &str) -> bool {
        self.verb == Verb::Select && self.selected.iter().any(|selected| selected == column || selected == "*")
    }

    /// From WHERE to the end of that clause.
    pub fn where_clause(&self) -> &str {
        &self.text[self.where_span.clone()]
    }

    /// With each table named as `write` says.
    pub fn rewritten(&self, write: impl Fn(&Name) -> String) -> String {
        rewrite(&self.text, &self.names, write).trim().trim_end_matches(';').to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(cql: &str) -> String {
        let statement = Statement::parse(cql, "ks").unwrap();
        let each = statement
            .markers
            .iter()
            .map(|marker| format!("{:?}:{}", marker.clause, marker.column.as_deref().unwrap_or("-")));
        each.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_marker_finds_its_column() {
        for (cql, expected) in [
            (
                "UPDATE t USING TTL ? SET a = a + :x, m[?] = ?, ttl = {'k': :v, 2: 3} WHERE \"Id\" = ? AND c IN (?, ?) IF a = ?",
                "Ttl:- Assignment:a Assignment:m Assignment:m Assignment:ttl Where:Id Where:c Where:c Condition:a",
            ),
            (
                "INSERT INTO k.t (a, values, c) VALUES (now(), f(1, ?), ?) USING TIMESTAMP ?",
                "Assignment:values Assignment:c Timestamp:-",
            ),
            ("SELECT * FROM t WHERE token(a) > ? AND (b, c) >= (?, ?) LIMIT ?", "Token:a Where:b Where:c Limit:-"),
        ] {
            assert_eq!(markers(cql), expected);
        }
    }

    #[test]
    fn only_a_real_if_makes_a_condition() {
        let conditional = |cql| Statement::parse(cql, "ks").unwrap().conditional;
        assert!(!conditional("UPDATE t SET \"if\" = ' IF it''s ?' /* IF */ WHERE k = $$ IF $$ -- IF x = ?"));
        assert!(conditional("BEGIN BATCH DELETE FROM t WHERE k = 1\nif exists; APPLY BATCH"));
        assert!(!conditional(
            "BEGIN TRANSACTION LET a = (SELECT * FROM t WHERE k = 1); IF a IS NULL THEN DELETE FROM t WHERE k = 2; END IF COMMIT TRANSACTION"
        ));
    }

    #[test]
    fn tables_get_their_keyspace() {
        let statement = Statement::parse(
            "BEGIN BATCH DELETE FROM A WHERE k = 1; UPDATE o.\"B\" SET v = 'FROM x' WHERE k = 1 APPLY BATCH;",
            "ks",
        )
        .unwrap();
        let expected = "BEGIN BATCH DELETE FROM \"ks\".\"a\" WHERE k = 1; UPDATE \"o\".\"B\" SET v = 'FROM x' WHERE k = 1 APPLY BATCH";
        assert_eq!(statement.rewritten(Name::cql), expected);
    }
}
