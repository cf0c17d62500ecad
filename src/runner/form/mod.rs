//! The result fields that an order permits, described once. The brief's text and the JSON Schema that
//! a model is held to both come from here.

mod proposals;

use serde_json::{Map, Value, json};

use crate::card::Order;
use crate::config::Severity;

/// In a seat's schema too, which is all that `result check` knows of the order.
pub const FAIL_NEEDS_A_FINDING: &str =
    "a `fail` needs at least one finding that says what must change";

pub struct Form(Vec<Field>);

struct Field {
    name: &'static str,
    required: bool,
    schema: Value,
    /// Markdown, for the brief.
    meaning: String,
    /// For an object or a list of them, the fields of each.
    items: Option<Form>,
}

impl Field {
    fn text(name: &'static str, meaning: &str) -> Self {
        let schema = json!({ "type": "string" });
        Self { name, required: true, schema, meaning: meaning.into(), items: None }
    }

    fn optional(self) -> Self {
        Self { required: false, ..self }
    }

    fn outcome(order: &Order) -> Self {
        let verdict = match order.fail_at {
            _ if order.refute => {
                "`pass` once you have read every finding, since the verdict is computed from those that are left"
            }
            Some(_) => "`fail` if one of your findings blocks, and otherwise `pass`",
            None => {
                "`pass` if you did the work and checked it, or what you were asked to judge is sound; `fail` if not"
            }
        };
        let meaning =
            format!("{verdict}; `blocked` if you cannot go on without something that you lack.");
        let schema = json!({ "type": "string", "enum": ["pass", "fail", "blocked"] });
        Self { schema, ..Self::text("outcome", &meaning) }
    }

    fn findings(order: &Order, fail_at: Severity) -> Self {
        let severity = Self {
            schema: json!({ "type": "string", "enum": Severity::ALL }),
            ..Self::text(
                "severity",
                "`nit` (taste), `minor` (worth mending, and harmless if left), `major` (a defect, or a requirement \
                 not met) or `critical` (a security hole, lost data or an outage).",
            )
        };
        let line = Self::text("line", "its line in the file as the commit has it, if it has one.");
        let items = vec![
            Self::text("id", "only for an earlier finding of yours that still stands.").optional(),
            severity,
            Self::text("file", "the path from the repository's root, if it is about one file.")
                .optional(),
            Self { schema: json!({ "type": "integer" }), ..line.optional() },
            Self::text("problem", "what is wrong and what follows from it, in Markdown."),
            Self::text("fix", "what to change."),
        ];
        let mut schema = json!({ "type": "array" });
        let mut meaning = format!(
            "a list of all that you found, up to 500; empty if nothing. The verdict is computed from it: a finding \
             of severity `{}` or worse blocks, whatever `outcome` says",
            fail_at.word()
        );
        if order.seat.is_some() {
            schema["description"] = FAIL_NEEDS_A_FINDING.into();
            meaning += &format!(", and {FAIL_NEEDS_A_FINDING}");
        }
        meaning += ". Do not repeat them in `report`. Each is an object with:";
        Self { name: "findings", required: true, schema, meaning, items: Some(Form(items)) }
    }

    fn refuted() -> Self {
        let items = vec![
            Self::text("id", "the finding's, such as `security-3`."),
            Self::text("reason", "what in the code shows it to be wrong."),
        ];
        let meaning =
            "a list of the findings that you strike; empty if none. Each is an object with:";
        Self {
            schema: json!({ "type": "array" }),
            items: Some(Form(items)),
            ..Self::text("refuted", meaning)
        }
    }
}

impl Form {
    pub fn of(order: &Order) -> Self {
        let choices = Vec::from_iter(order.choices.iter().map(|name| format!("`{name}`")));
        let fields = [
            Some(Field::outcome(order)),
            Some(Field::text(
                "report",
                "Markdown, posted on the card for people and later stations. Say what you did or found, \
                 how you checked it, and what is left.",
            )),
            order.fail_at.map(|fail_at| Field::findings(order, fail_at)),
            order.refute.then(Field::refuted),
            (!choices.is_empty()).then(|| Field {
                name: "choice",
                required: false,
                schema: json!({ "type": "string", "enum": order.choices }),
                meaning: format!(
                    "where the card goes next, one of {}. Leave it out to let `outcome` decide. Any other name \
                     makes the run an error.",
                    choices.join(", ")
                ),
                items: None,
            }),
        ];
        Self(fields.into_iter().flatten().chain(proposals::fields(&order.may)).collect())
    }

    /// A Markdown list of the fields.
    pub fn text(&self) -> String {
        let lines = self.0.iter().map(|Field { name, meaning, items, .. }| {
            let items =
                items.as_ref().map(|items| format!("\n{}", items.text()).replace('\n', "\n  "));
            format!("- `{name}`: {meaning}{}", items.unwrap_or_default())
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn schema(&self) -> Value {
        self.object(false)
    }

    /// For OpenAI's structured output, which requires every field: null stands for one that is left out.
    pub fn strict_schema(&self) -> Value {
        self.object(true)
    }

    fn object(&self, strict: bool) -> Value {
        let properties = self.0.iter().map(|Field { name, required, schema, items, .. }| {
            let mut schema = schema.clone();
            if let Some(items) = items {
                let is_list = schema["type"] == "array";
                *(if is_list { &mut schema["items"] } else { &mut schema }) = items.object(strict);
            }
            let schema = match strict && !required {
                true => json!({ "anyOf": [schema, { "type": "null" }] }),
                false => schema,
            };
            ((*name).to_owned(), schema)
        });
        let required = self.0.iter().filter(|field| strict || field.required);
        json!({
            "type": "object",
            "properties": Map::from_iter(properties),
            "required": Vec::from_iter(required.map(|field| field.name)),
            "additionalProperties": false,
        })
    }
}
