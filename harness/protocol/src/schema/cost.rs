//! What a schema can cost to apply, worked out before it is.
//!
//! References make a graph of a schema, and the ways through a small graph can be endless or double at every step.
//! Counting them for each depth of value takes one pass over the graph.

use std::collections::HashMap;
use std::error::Error;

use jsonschema::{Draft, ReferencingError, Registry, uri};
use serde_json::Value;

use super::walk::{Reach, children};
use crate::text::clip;

const MOST_SUBSCHEMAS: usize = 50_000;
/// How many subschemas may be applied on the way to one leaf of a value.
const MOST_VISITS: u64 = 20_000;
/// How many may be applied within one another, each of which takes stack.
const MOST_NESTED: u64 = 256;
/// The JSON parser reads nothing deeper.
const DEEPEST_VALUE: usize = 128;
const BASE: &str = "json-schema:///";

/// One subschema, with the positions of those that it applies.
#[derive(Debug, Default)]
struct Node {
    edges: Vec<(Reach, usize)>,
    /// An `unevaluated…` keyword goes through its neighbours a second time.
    applies_twice: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Cost {
    visits: u64,
    nested: u64,
}

/// How deeply a value may nest for `schema` to judge it, or `None` if any depth will do. The error refuses the schema.
pub(super) fn deepest_affordable(schema: &Value, draft: Draft) -> Result<Option<usize>, String> {
    let nodes = graph(schema, draft).map_err(|error| match error.downcast_ref() {
        Some(ReferencingError::Unretrievable { uri, .. }) => {
            format!("it refers to {}, and mcpgrill fetches no schema", clip(uri, 200))
        }
        _ => clip(&error.to_string(), 300),
    })?;
    let order = innermost_first(&nodes).ok_or("its references go round in a circle, with no value in between")?;
    let mut costs = one_level_deeper(&nodes, &order, &vec![Cost::default(); nodes.len()]);
    costs.iter().try_for_each(|cost| cost.check())?;
    for depth in 0..DEEPEST_VALUE {
        let deeper = one_level_deeper(&nodes, &order, &costs);
        if deeper == costs {
            return Ok(None);
        } else if deeper[0].check().is_err() {
            return Ok(Some(depth));
        }
        costs = deeper;
    }
    Ok(Some(DEEPEST_VALUE))
}

impl Cost {
    fn check(self) -> Result<(), String> {
        if self.nested > MOST_NESTED {
            Err(format!("its references form a chain of over {MOST_NESTED}"))
        } else if self.visits > MOST_VISITS {
            Err(format!("its references multiply into over {MOST_VISITS} subschemas for one value"))
        } else {
            Ok(())
        }
    }
}

/// The subschemas that the root, which comes first, can apply.
fn graph(root: &Value, draft: Draft) -> Result<Vec<Node>, Box<dyn Error>> {
    let registry = Registry::new().add(BASE, draft.create_resource_ref(root))?.draft(draft).prepare()?;
    let resolver = registry.resolver(uri::from_str(BASE)?).in_subresource(draft.create_resource_ref(root))?;
    let mut found = vec![(root, resolver)];
    let mut positions = HashMap::from([(std::ptr::from_ref(root), 0)]);
    let mut nodes = Vec::new();
    while let Some((schema, resolver)) = found.get(nodes.len()).cloned() {
        if found.len() > MOST_SUBSCHEMAS {
            return Err(format!("it has over {MOST_SUBSCHEMAS} subschemas").into());
        } else if has_any(schema, ["$dynamicRef", "$recursiveRef"]) {
            return Err("it has a dynamic reference, whose cost cannot be told beforehand".into());
        }
        let mut applied = Vec::new();
        for child in children(schema).into_iter().filter(|child| child.reach != Reach::Nothing) {
            applied.push((
                child.reach,
                child.schema,
                resolver.in_subresource(draft.create_resource_ref(child.schema))?,
            ));
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let (target, resolver, _) = resolver.lookup(reference)?.into_inner();
            applied.push((Reach::Same, target, resolver));
        }
        let edges = applied.into_iter().map(|(reach, schema, resolver)| {
            let position = positions.entry(std::ptr::from_ref(schema)).or_insert_with(|| {
                found.push((schema, resolver));
                found.len() - 1
            });
            (reach, *position)
        });
        let applies_twice = has_any(schema, ["unevaluatedItems", "unevaluatedProperties"]);
        nodes.push(Node { edges: edges.collect(), applies_twice });
    }
    Ok(nodes)
}

fn has_any(schema: &Value, keywords: [&str; 2]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Each node after those that it applies to the same value. `None` if there is a circle.
fn innermost_first(nodes: &[Node]) -> Option<Vec<usize>> {
    let beside = |index: usize| nodes[index].edges.iter().filter(|edge| edge.0 == Reach::Same).map(|edge| edge.1);
    let mut users = vec![0_usize; nodes.len()];
    (0..nodes.len()).flat_map(beside).for_each(|used| users[used] += 1);
    let mut order: Vec<_> = (0..nodes.len()).filter(|index| users[*index] == 0).collect();
    for position in 0..nodes.len() {
        for used in beside(*order.get(position)?) {
            users[used] -= 1;
            order.extend((users[used] == 0).then_some(used));
        }
    }
    order.reverse();
    Some(order)
}

/// The cost of each node for a value whose members and items cost `parts`.
fn one_level_deeper(nodes: &[Node], order: &[usize], parts: &[Cost]) -> Vec<Cost> {
    let mut costs = vec![Cost::default(); nodes.len()];
    for &index in order {
        let (mut together, mut costliest_part, mut nested) = (1_u64, 0, 0);
        for &(reach, applied) in &nodes[index].edges {
            let cost = if reach == Reach::Same { costs[applied] } else { parts[applied] };
            nested = nested.max(cost.nested);
            match reach {
                Reach::OwnPart => costliest_part = cost.visits.max(costliest_part),
                Reach::Same if nodes[index].applies_twice => {
                    together = together.saturating_add(cost.visits.saturating_mul(2));
                }
                _ => together = together.saturating_add(cost.visits),
            }
        }
        costs[index] = Cost { visits: together.saturating_add(costliest_part), nested: nested + 1 };
    }
    costs
}
