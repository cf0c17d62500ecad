//! Reads the text between `${{` and `}}` into a tree.
//! As on GitHub, an unknown context or function is an error before anything runs.

use serde_json::Value;

const LONGEST: usize = 21_000;
const DEEPEST: usize = 50;
const CONTEXTS: [&str; 12] = [
    "github", "env", "vars", "job", "jobs", "steps", "runner", "secrets", "strategy", "matrix",
    "needs", "inputs",
];
/// Each function with its least and greatest number of arguments.
const FUNCTIONS: [(&str, usize, usize); 12] = [
    ("contains", 2, 2),
    ("startswith", 2, 2),
    ("endswith", 2, 2),
    ("format", 1, 255),
    ("join", 1, 2),
    ("tojson", 1, 1),
    ("fromjson", 1, 1),
    ("hashfiles", 1, 255),
    ("success", 0, 0),
    ("failure", 0, 0),
    ("cancelled", 0, 0),
    ("always", 0, 0),
];
/// From the loosest binding to the tightest; within a level, longer spellings first.
const OPERATORS: [&[&str]; 4] = [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"]];

#[derive(Debug)]
pub enum Node {
    Literal(Value),
    Context(String),
    /// A value and the keys that lead into it. `None` is the `*` filter.
    Path(Box<Node>, Vec<Option<Node>>),
    Not(Box<Node>),
    /// Operators of one level, applied from the left.
    Chain(Box<Node>, Vec<(&'static str, Node)>),
    Call(String, Vec<Node>),
}

pub struct Expression {
    pub root: Node,
    /// Whether it calls `success`, `failure`, `cancelled` or `always`.
    pub reads_status: bool,
}

pub fn parse(text: &str) -> Result<Expression, String> {
    if text.len() > LONGEST {
        return Err(format!("Exceeded max expression length {LONGEST}"));
    }
    let mut parser = Parser { rest: text, depth: 0, reads_status: false };
    let root = parser.chain(0).and_then(|root| match parser.rest.trim() {
        "" => Ok(root),
        _ => Err(parser.unexpected()),
    });
    let root = root.map_err(|cause| format!("{cause} in the expression: {}", text.trim()))?;
    Ok(Expression { root, reads_status: parser.reads_status })
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    reads_status: bool,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<(), String> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> String {
        match self.rest.split_whitespace().next() {
            Some(symbol) => format!("Unexpected symbol '{symbol}'"),
            None => "Unexpected end".into(),
        }
    }

    fn word(&mut self, extra: &str) -> Result<&'a str, String> {
        self.rest = self.rest.trim_start();
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !extra.contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        if word.is_empty() { Err(self.unexpected()) } else { Ok(word) }
    }

    fn chain(&mut self, level: usize) -> Result<Node, String> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let first = self.chain(level + 1)?;
        let mut links = Vec::new();
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            links.push((*operator, self.chain(level + 1)?));
        }
        Ok(if links.is_empty() { first } else { Node::Chain(first.into(), links) })
    }

    fn unary(&mut self) -> Result<Node, String> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(format!("Exceeded max expression depth {DEEPEST}"));
        }
        let node = if self.eat("!") { Node::Not(self.unary()?.into()) } else { self.path()? };
        self.depth -= 1;
        Ok(node)
    }

    fn path(&mut self) -> Result<Node, String> {
        let start = self.atom()?;
        let mut keys = Vec::new();
        loop {
            if self.eat(".") {
                keys.push(if self.eat("*") {
                    None
                } else {
                    Some(Node::Literal(self.word("_-")?.into()))
                });
            } else if self.eat("[") {
                keys.push(if self.eat("*") { None } else { Some(self.chain(0)?) });
                self.expect("]")?;
            } else {
                return Ok(if keys.is_empty() { start } else { Node::Path(start.into(), keys) });
            }
        }
    }

    fn atom(&mut self) -> Result<Node, String> {
        if self.eat("(") {
            let inner = self.chain(0)?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("'") {
            return self.string();
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            let word = self.word("+-.")?;
            let number =
                super::parse_number(word).ok_or_else(|| format!("Unexpected symbol '{word}'"))?;
            return Ok(Node::Literal(number.into()));
        }
        let word = self.word("_-")?;
        let name = word.to_lowercase();
        match word {
            "true" | "false" => Ok(Node::Literal((word == "true").into())),
            "null" => Ok(Node::Literal(Value::Null)),
            _ if self.eat("(") => self.call(word),
            _ if CONTEXTS.contains(&name.as_str()) => Ok(Node::Context(name)),
            _ => Err(format!("Unrecognized named-value '{word}'")),
        }
    }

    fn string(&mut self) -> Result<Node, String> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\'').ok_or("Unclosed string")?;
            text.push_str(part);
            self.rest = rest.strip_prefix('\'').unwrap_or(rest);
            if !rest.starts_with('\'') {
                return Ok(Node::Literal(text.into()));
            }
            text.push('\'');
        }
    }

    fn call(&mut self, word: &str) -> Result<Node, String> {
        let known = FUNCTIONS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word));
        let &(name, least, most) =
            known.ok_or_else(|| format!("Unrecognized function '{word}'"))?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.chain(0)?);
        }
        if !(least..=most).contains(&arguments.len()) {
            return Err(format!("Wrong number of arguments to '{word}'"));
        }
        self.reads_status |= most == 0;
        Ok(Node::Call(name.into(), arguments))
    }
}
