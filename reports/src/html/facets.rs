//! The choices of a table's filters, and the CSS classes that tie them to its rows.

use crate::page::Filtered;

/// The facet whose choices are all in view, with their counts.
const MAIN: &str = "result";

pub struct Facets<'a>(pub Vec<Facet<'a>>);

pub struct Facet<'a> {
    pub name: &'static str,
    pub choices: Vec<Choice<'a>>,
}

pub struct Choice<'a> {
    pub value: &'a str,
    /// A number, since a value may be any text.
    pub class: String,
    pub checks: usize,
}

impl<'a> Facets<'a> {
    pub fn of(filtered: &'a Filtered) -> Self {
        let (mut facets, mut classes) = (Vec::<Facet>::new(), 0);
        for row in &filtered.rows {
            for (name, value) in &row.values {
                let index = facets.iter().position(|facet| facet.name == *name).unwrap_or_else(|| {
                    facets.push(Facet { name, choices: Vec::new() });
                    facets.len() - 1
                });
                let (choices, checks) = (&mut facets[index].choices, usize::from(!row.is_secondary));
                match choices.iter_mut().find(|choice| choice.value == value) {
                    Some(choice) => choice.checks += checks,
                    None => {
                        classes += 1;
                        choices.push(Choice { value, class: format!("t{classes}"), checks });
                    }
                }
            }
        }
        facets.iter_mut().filter(|it| !it.is_main()).for_each(|it| it.choices.sort_by_key(|choice| choice.value));
        Self(facets)
    }

    pub fn classes(&self, values: &[(&'static str, String)]) -> String {
        let class = |(name, value): &(&str, String)| {
            let facet = self.0.iter().find(|facet| facet.name == *name)?;
            Some(facet.choices.iter().find(|choice| choice.value == value)?.class.as_str())
        };
        values.iter().filter_map(class).collect::<Vec<_>>().join(" ")
    }
}

impl Facet<'_> {
    pub fn is_main(&self) -> bool {
        self.name == MAIN
    }

    pub fn checks(&self) -> usize {
        self.choices.iter().map(|choice| choice.checks).sum()
    }
}
