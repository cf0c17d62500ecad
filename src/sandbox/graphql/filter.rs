//! The filter syntax of a board, as `ProjectV2.items(query:)` takes it: `is:issue -status:"A","B"`.
//! Terms must all hold, a comma means "or", and letter case does not matter.

/// What a filter can ask about an item.
pub struct Facts<'a> {
    /// The words that `is:` accepts for it, such as `issue` and `open`.
    pub is: Vec<&'static str>,
    pub title: &'a str,
    /// Each value under the name of its field, `repo` and `label` among them.
    pub values: Vec<(&'a str, &'a str)>,
}

pub struct Filter(Vec<Term>);

#[derive(Default)]
struct Term {
    negated: bool,
    /// Absent for plain text, which is looked for in the title.
    qualifier: Option<String>,
    choices: Vec<String>,
}

impl Filter {
    pub fn parse(query: &str) -> Self {
        let mut terms = Vec::new();
        let (mut term, mut word, mut quoted) = (Term::default(), String::new(), false);
        for character in query.to_lowercase().chars().chain([' ']) {
            let at_start = term.qualifier.is_none() && term.choices.is_empty();
            match character {
                '"' => quoted = !quoted,
                _ if quoted => word.push(character),
                '-' if at_start && word.is_empty() => term.negated = true,
                ':' if at_start => term.qualifier = Some(std::mem::take(&mut word)),
                ',' | ' ' => {
                    term.choices.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                    if character == ' ' {
                        terms.push(std::mem::take(&mut term));
                    }
                }
                _ => word.push(character),
            }
        }
        terms.retain(|term| !term.choices.is_empty());
        Self(terms)
    }

    pub fn admits(&self, item: &Facts<'_>) -> bool {
        self.0
            .iter()
            .all(|term| term.negated != term.choices.iter().any(|choice| term.holds(choice, item)))
    }
}

impl Term {
    /// A qualifier that names no field matches nothing, and is no error.
    fn holds(&self, choice: &str, item: &Facts<'_>) -> bool {
        match self.qualifier.as_deref() {
            None => item.title.to_lowercase().contains(choice),
            Some("is") => item.is.contains(&choice),
            Some("has") => item.values_of(choice).next().is_some(),
            Some("no") => item.values_of(choice).next().is_none(),
            Some(field) => item.values_of(field).any(|value| value.to_lowercase() == choice),
        }
    }
}

impl Facts<'_> {
    /// A filter spells the spaces in a field's name as hyphens.
    fn values_of(&self, field: &str) -> impl Iterator<Item = &str> {
        let named = move |name: &str| name.to_lowercase().replace(' ', "-") == field;
        self.values.iter().filter(move |(name, _)| named(name)).map(|(_, value)| *value)
    }
}
