//! What a resolver is asked and what it answers, and the bridge from those to apollo-compiler.
//! An object is a closure over the world, called once for each field that the query selects.

use apollo_compiler::resolvers::{FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use apollo_compiler::response::{JsonMap, JsonValue};
use jiff::Timestamp;

use super::failure::{Failure, Lookup};
use crate::sandbox::world;

pub type Answer<'w> = Result<Value<'w>, Failure>;

type Resolver<'w> = Box<dyn Fn(Field<'_>) -> Answer<'w> + 'w>;

pub enum Value<'w> {
    Leaf(JsonValue),
    List(Vec<Value<'w>>),
    /// Without a name, the object is of the type that its field declares.
    Object(Option<&'static str>, Resolver<'w>),
}

impl<'w> Value<'w> {
    pub const NULL: Self = Self::Leaf(JsonValue::Null);

    /// An object that may stand for an interface or a union, and so must name its type.
    pub fn object(name: &'static str, resolve: impl Fn(Field<'_>) -> Answer<'w> + 'w) -> Self {
        Self::Object(Some(name), Box::new(resolve))
    }

    /// An object of the type that its field declares.
    pub fn declared(resolve: impl Fn(Field<'_>) -> Answer<'w> + 'w) -> Self {
        Self::Object(None, Box::new(resolve))
    }

    pub fn resolved<'a>(self, info: &'a ResolveInfo<'a>) -> ResolvedValue<'a>
    where
        'w: 'a,
    {
        match self {
            Self::Leaf(json) => ResolvedValue::Leaf(json),
            Self::List(values) => {
                ResolvedValue::list(values.into_iter().map(move |value| value.resolved(info)))
            }
            Self::Object(name, resolve) => {
                let name = name.unwrap_or(info.field_definition().ty.inner_named_type().as_str());
                ResolvedValue::object(Object { name, resolve })
            }
        }
    }
}

macro_rules! leaves {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Value<'_> {
            fn from(value: $kind) -> Self {
                Self::Leaf(value.into())
            }
        }
    )*};
}

leaves!(bool, u32, u64, usize, &str, String);

impl From<&String> for Value<'_> {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

/// GitHub's times are whole seconds, so two changes in one second look alike.
impl From<Timestamp> for Value<'_> {
    fn from(time: Timestamp) -> Self {
        format!("{time:.0}").into()
    }
}

impl<'w, T: Into<Value<'w>>> From<Option<T>> for Value<'w> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

impl<'w> FromIterator<Value<'w>> for Value<'w> {
    fn from_iter<I: IntoIterator<Item = Self>>(values: I) -> Self {
        Self::List(values.into_iter().collect())
    }
}

struct Object<'a, 'w> {
    name: &'a str,
    resolve: Resolver<'w>,
}

impl ObjectValue for Object<'_, '_> {
    fn type_name(&self) -> &str {
        self.name
    }

    fn resolve_field<'a>(
        &'a self,
        info: &'a ResolveInfo<'a>,
    ) -> Result<ResolvedValue<'a>, FieldError> {
        Ok((self.resolve)(Field::of(info))?.resolved(info))
    }
}

/// A selected field, or an input object among its arguments. Validation has already checked the
/// arguments' types, so one that reads as `None` was left out or null.
#[derive(Clone, Copy)]
pub struct Field<'q> {
    pub name: &'q str,
    arguments: Option<&'q JsonMap>,
}

impl<'q> Field<'q> {
    pub fn of(info: &ResolveInfo<'q>) -> Self {
        Self { name: info.field_name(), arguments: Some(info.arguments()) }
    }

    pub fn argument(self, name: &str) -> Option<&'q JsonValue> {
        self.arguments?.get(name).filter(|value| !value.is_null())
    }

    /// The input object `name`; if it was left out, so are all its fields.
    pub fn input(self, name: &str) -> Self {
        Self { arguments: self.argument(name).and_then(JsonValue::as_object), ..self }
    }

    /// The input objects in the list `name`.
    pub fn inputs(self, name: &str) -> impl Iterator<Item = Self> {
        let list = self.argument(name).and_then(JsonValue::as_array).into_iter().flatten();
        list.map(move |value| Self { arguments: value.as_object(), ..self })
    }

    pub fn text(self, name: &str) -> Option<&'q str> {
        self.argument(name)?.as_str()
    }

    /// An argument that the schema requires.
    pub fn required(self, name: &str) -> &'q str {
        self.text(name).unwrap_or_default()
    }

    pub fn number(self, name: &str) -> Option<i64> {
        self.argument(name)?.as_i64()
    }

    /// What `find` gives for the argument `number`. `what` words its absence.
    pub fn numbered<T>(
        self,
        what: &str,
        find: impl FnOnce(u64) -> world::Result<T>,
    ) -> Result<T, Failure> {
        let number = self.number("number").unwrap_or_default();
        let found = u64::try_from(number).map_or(Err(world::Error::NotFound), find);
        found.or_unresolved(format_args!("{what} {number}"))
    }

    pub fn flag(self, name: &str) -> Option<bool> {
        self.argument(name)?.as_bool()
    }

    pub fn texts(self, name: &str) -> Option<Vec<&'q str>> {
        match self.argument(name)? {
            JsonValue::Array(values) => Some(values.iter().filter_map(JsonValue::as_str).collect()),
            // A variable's default is not coerced, and gh declares `$states: [IssueState!] = OPEN`.
            single => Some(vec![single.as_str()?]),
        }
    }

    /// Whether the list argument `name` holds `value`, or was left out.
    pub fn admits(self, name: &str, value: &str) -> bool {
        self.texts(name).is_none_or(|values| values.contains(&value))
    }

    pub fn time(self, name: &str) -> Result<Option<Timestamp>, Failure> {
        let parse = |value: &JsonValue| {
            let time = value.as_str().and_then(|text| text.parse().ok());
            time.ok_or_else(|| Failure::unprocessable(format!("{value} is not a DateTime.")))
        };
        self.argument(name).map(parse).transpose()
    }

    pub fn oid(self, name: &str) -> Result<Option<git2::Oid>, Failure> {
        let parse = |value: &JsonValue| {
            let oid = value.as_str().filter(|oid| oid.len() == 40).and_then(|oid| oid.parse().ok());
            oid.ok_or_else(|| Failure::unprocessable(format!("{value} is not a GitObjectID.")))
        };
        self.argument(name).map(parse).transpose()
    }

    /// The answer for a field that the schema declares and no resolver knows.
    pub fn unknown<T>(self) -> Result<T, Failure> {
        Err(Failure::new("INTERNAL", format!("The sandbox has no resolver for `{}`.", self.name)))
    }
}
