//! Evaluates GitHub's `${{ }}` expressions over JSON values, with GitHub's loose comparisons:
//! letter case never matters, and values of different types compare as numbers.

mod syntax;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use syntax::Node;

/// What an expression can see.
#[derive(Clone, Default)]
pub struct Scope {
    pub contexts: Map<String, Value>,
    pub failed: bool,
    pub cancelled: bool,
    /// A job that this one needs was skipped, which is neither success nor failure.
    pub skipped: bool,
}

impl Scope {
    pub fn with(mut self, context: &str, value: Value) -> Self {
        self.contexts.insert(context.into(), value);
        self
    }

    /// Expands every string in `value`. A string that is one expression takes that expression's type.
    pub fn expand(&self, value: &Value) -> Result<Value, String> {
        match value {
            Value::String(template) => match pieces(template)?.as_slice() {
                [Piece::Code(code)] => self.evaluate(&syntax::parse(code)?.root),
                _ => self.render(template).map(Value::from),
            },
            Value::Array(items) => items.iter().map(|item| self.expand(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, item)| Ok((key.clone(), self.expand(item)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    pub fn render(&self, template: &str) -> Result<String, String> {
        let render = |piece| match piece {
            Piece::Text(plain) => Ok(plain.to_owned()),
            Piece::Code(code) => Ok(text(&self.evaluate(&syntax::parse(code)?.root)?)),
        };
        pieces(template)?.into_iter().map(render).collect()
    }

    /// Expands a map such as `env` or `with` into strings.
    pub fn strings(
        &self,
        map: &BTreeMap<String, Value>,
    ) -> Result<BTreeMap<String, String>, String> {
        map.iter().map(|(key, value)| Ok((key.clone(), text(&self.expand(value)?)))).collect()
    }

    /// Judges an `if`. One that calls no status function also requires `success()`.
    pub fn holds(&self, condition: &Value) -> Result<bool, String> {
        let source = if condition.is_null() { "true".into() } else { text(condition) };
        let succeeding = self.succeeding();
        let expression = match pieces(&source)?.as_slice() {
            [Piece::Code(code) | Piece::Text(code)] => syntax::parse(code)?,
            _ => return Ok(succeeding && !self.render(&source)?.is_empty()),
        };
        Ok((expression.reads_status || succeeding) && truthy(&self.evaluate(&expression.root)?))
    }

    fn succeeding(&self) -> bool {
        !(self.failed || self.cancelled || self.skipped)
    }

    fn evaluate(&self, node: &Node) -> Result<Value, String> {
        Ok(match node {
            Node::Literal(value) => value.clone(),
            Node::Context(name) => self.contexts.get(name).cloned().unwrap_or_default(),
            Node::Not(inner) => (!truthy(&self.evaluate(inner)?)).into(),
            Node::Path(start, keys) => self.follow(self.evaluate(start)?, keys)?,
            Node::Chain(first, links) => {
                links.iter().try_fold(self.evaluate(first)?, |left, (operator, right)| {
                    self.apply(left, operator, right)
                })?
            }
            Node::Call(name, arguments) => {
                let arguments: Result<Vec<_>, _> =
                    arguments.iter().map(|argument| self.evaluate(argument)).collect();
                self.call(name, &arguments?)?
            }
        })
    }

    fn apply(&self, left: Value, operator: &str, right: &Node) -> Result<Value, String> {
        if let "&&" | "||" = operator {
            return if truthy(&left) == (operator == "||") {
                Ok(left)
            } else {
                self.evaluate(right)
            };
        }
        let order = compare(&left, &self.evaluate(right)?);
        Ok(Value::Bool(match operator {
            "==" => order.is_some_and(Ordering::is_eq),
            "!=" => !order.is_some_and(Ordering::is_eq),
            "<" => order.is_some_and(Ordering::is_lt),
            "<=" => order.is_some_and(Ordering::is_le),
            ">" => order.is_some_and(Ordering::is_gt),
            _ => order.is_some_and(Ordering::is_ge),
        }))
    }

    fn follow(&self, start: Value, keys: &[Option<Node>]) -> Result<Value, String> {
        let mut found = vec![&start];
        for key in keys {
            found = match key {
                Some(key) => {
                    let key = self.evaluate(key)?;
                    found.into_iter().filter_map(|value| member(value, &key)).collect()
                }
                None => found.into_iter().flat_map(members).collect(),
            };
        }
        let mut found = found.into_iter().cloned();
        Ok(if keys.iter().any(Option::is_none) {
            found.collect()
        } else {
            found.next().unwrap_or_default()
        })
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Result<Value, String> {
        let lower = |value| text(value).to_lowercase();
        Ok(match (name, arguments) {
            ("always", _) => true.into(),
            ("success", _) => self.succeeding().into(),
            ("failure", _) => self.failed.into(),
            ("cancelled", _) => self.cancelled.into(),
            ("contains", [Value::Array(items), item]) => {
                items.iter().any(|each| compare(each, item) == Some(Ordering::Equal)).into()
            }
            ("contains", [whole, part]) => lower(whole).contains(&lower(part)).into(),
            ("startswith", [whole, part]) => lower(whole).starts_with(&lower(part)).into(),
            ("endswith", [whole, part]) => lower(whole).ends_with(&lower(part)).into(),
            ("format", [template, values @ ..]) => format(&text(template), values)?.into(),
            ("join", [Value::Array(items), separator @ ..]) => items
                .iter()
                .map(text)
                .collect::<Vec<_>>()
                .join(&separator.first().map_or(",".into(), text))
                .into(),
            ("join", [single, ..]) => text(single).into(),
            ("tojson", [value]) => format!("{value:#}").into(),
            ("fromjson", [json]) => serde_json::from_str(&text(json))
                .map_err(|error| format!("Error parsing fromJson: {error}"))?,
            ("hashfiles", patterns) => {
                let workspace =
                    self.contexts.get("github").and_then(|github| github["workspace"].as_str());
                hash_files(
                    Path::new(workspace.ok_or("hashFiles is only available in a step")?),
                    patterns,
                )?
                .into()
            }
            _ => return Err(format!("Unrecognized function '{name}'")),
        })
    }
}

/// Checks the syntax of every expression in `value`, a whole file or a part of one.
pub fn check(value: &Value) -> Result<(), String> {
    match value {
        Value::String(template) => {
            pieces(template)?.into_iter().try_for_each(|piece| match piece {
                Piece::Code(code) => syntax::parse(code).map(drop),
                Piece::Text(_) => Ok(()),
            })
        }
        other => members(other).into_iter().try_for_each(check),
    }
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(_) => number(value).to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Array(_) => "Array".into(),
        Value::Object(_) => "Object".into(),
    }
}

pub fn truthy(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
        other => number(other) != 0.0,
    }
}

fn number(value: &Value) -> f64 {
    match value {
        Value::Null => 0.0,
        Value::Bool(flag) => u8::from(*flag).into(),
        Value::String(text) if text.trim().is_empty() => 0.0,
        Value::String(text) => parse_number(text.trim()).unwrap_or(f64::NAN),
        other => other.as_f64().unwrap_or(f64::NAN),
    }
}

fn parse_number(text: &str) -> Option<f64> {
    match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok().map(f64::from),
        None => text.parse().ok().filter(|number: &f64| number.is_finite()),
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => {
            Some(left.to_uppercase().cmp(&right.to_uppercase()))
        }
        _ => number(left).partial_cmp(&number(right)),
    }
}

fn member<'a>(value: &'a Value, key: &Value) -> Option<&'a Value> {
    match value {
        Value::Object(map) => {
            let key = text(key);
            map.iter().find_map(|(name, value)| name.eq_ignore_ascii_case(&key).then_some(value))
        }
        Value::Array(items) if number(key) >= 0.0 => items.get(number(key) as usize),
        _ => None,
    }
}

fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(map) => map.values().collect(),
        _ => Vec::new(),
    }
}

fn format(template: &str, values: &[Value]) -> Result<String, String> {
    let invalid = || format!("The following format string is invalid: {template}");
    let (mut done, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['{', '}']) {
        done.push_str(&rest[..at]);
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            done.push_str(&rest[..1]);
            rest = &rest[2..];
        } else {
            let (index, after) =
                rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or_else(invalid)?;
            done.push_str(&text(
                index
                    .parse()
                    .ok()
                    .and_then(|index: usize| values.get(index))
                    .ok_or_else(invalid)?,
            ));
            rest = after;
        }
    }
    Ok(done + rest)
}

fn hash_files(workspace: &Path, patterns: &[Value]) -> Result<String, String> {
    let files = super::files::matching(workspace, patterns.iter().map(text))?;
    let mut hash = Sha256::new();
    for file in &files {
        hash.update(Sha256::digest(
            std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?,
        ));
    }
    Ok(if files.is_empty() { String::new() } else { hex::encode(hash.finalize()) })
}

enum Piece<'a> {
    Text(&'a str),
    Code(&'a str),
}

fn pieces(template: &str) -> Result<Vec<Piece<'_>>, String> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((plain, code)) = rest.split_once("${{") {
        let mut quoted = false;
        let end = code.char_indices().find(|&(at, c)| {
            quoted ^= c == '\'';
            !quoted && code[at..].starts_with("}}")
        });
        let (end, _) =
            end.ok_or_else(|| format!("The expression is not closed: {}", code.trim()))?;
        pieces.extend((!plain.is_empty()).then_some(Piece::Text(plain)));
        pieces.push(Piece::Code(&code[..end]));
        rest = &code[end + 2..];
    }
    pieces.extend((!rest.is_empty()).then_some(Piece::Text(rest)));
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scope() -> Scope {
        Scope::default().with(
            "inputs",
            json!({"order": "", "run-id": 7, "labels": [{"name": "a"}, {"name": "B"}]}),
        )
    }

    #[test]
    fn expressions_give_the_values_that_github_documents() {
        for (code, expected) in [
            ("'It''s }} text'", "It's }} text"),
            ("0xff", "255"),
            ("-2.99e-2", "-0.0299"),
            ("INPUTS.Run-Id", "7"),
            ("inputs.missing.deeper", ""),
            ("inputs.order && fromJSON(inputs.order).group || 'none'", "none"),
            ("'ABC' == 'abc' && '7' == inputs['run-id'] && null == 0", "true"),
            ("'a' < 1 || 'a' >= 1", "false"),
            ("!inputs.order == true", "true"),
            ("join(inputs.labels.*.name, '+')", "a+B"),
            ("contains(inputs.labels.*.name, 'b')", "true"),
            ("format('{{{0}}} {1}', '{1}', inputs.labels[1].name)", "{{1}} B"),
        ] {
            assert_eq!(
                scope().render(&format!("${{{{ {code} }}}}")).as_deref(),
                Ok(expected),
                "{code}"
            );
        }
    }

    #[test]
    fn a_bad_expression_is_an_error() {
        let deep = format!("{}1{}", "(".repeat(60), ")".repeat(60));
        for code in [
            "input.order",
            "nothing()",
            "1 +",
            "\"a\"",
            "fromJSON('')",
            "format('{1}', 0)",
            "join()",
            &deep,
        ] {
            assert!(scope().render(&format!("${{{{ {code} }}}}")).is_err(), "{code}");
        }
    }

    #[test]
    fn after_a_failure_only_a_condition_with_a_status_function_holds() {
        let failed = Scope { failed: true, ..scope() };
        let conditions =
            [json!(null), json!("1 == 1"), json!("always()"), json!("${{ failure() && 1 }}")];
        assert_eq!(
            conditions.map(|condition| failed.holds(&condition).unwrap()),
            [false, false, true, true]
        );
    }
}
