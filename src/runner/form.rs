//! The result fields that an order permits, described once. The brief's text and the JSON Schema that
//! a model is held to both come from here.

use serde_json::{Map, Value, json};

use crate::card::Order;

pub struct Form(Vec<Field>);

struct Field {
    name: &'static str,
    required: bool,
    schema: Value,
    /// Markdown, for the brief.
    meaning: String,
}

impl Form {
    pub fn of(order: &Order) -> Self {
        let choices = Vec::from_iter(order.choices.iter().map(|name| format!("`{name}`")));
        let fields = [
            Some(Field {
                name: "outcome",
                required: true,
                schema: json!({ "type": "string", "enum": ["pass", "fail", "blocked"] }),
                meaning: "`pass` if you did the work and checked it, or what you were asked to judge is sound; \
                          `fail` if not; `blocked` if you need something that only a person can give."
                    .into(),
            }),
            Some(Field {
                name: "report",
                required: true,
                schema: json!({ "type": "string" }),
                meaning: "Markdown, posted on the card for people and later stations. Say what you did or found, \
                          how you checked it, and what is left."
                    .into(),
            }),
            (!choices.is_empty()).then(|| Field {
                name: "choice",
                required: false,
                schema: json!({ "type": "string", "enum": order.choices }),
                meaning: format!(
                    "where the card goes next, one of {}. Leave it out to let `outcome` decide. Any other name \
                     makes the run an error.",
                    choices.join(", ")
                ),
            }),
        ];
        Self(fields.into_iter().flatten().collect())
    }

    /// A Markdown list of the fields.
    pub fn text(&self) -> String {
        let lines = self.0.iter().map(|field| format!("- `{}`: {}", field.name, field.meaning));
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
        let properties = self.0.iter().map(|Field { name, required, schema, .. }| {
            let schema = match strict && !required {
                true => json!({ "anyOf": [schema, { "type": "null" }] }),
                false => schema.clone(),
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
