//! Shrinking by value, so that it works as well on a saved or captured input as on a generated one.

use std::iter::{empty, once, successors};
use std::rc::Rc;

use serde_json::{Number, Value, json};

use crate::harmless::{fixed_start, is_harmless};

/// How many characters, items or cuts of one size are tried one by one.
const FEW: usize = 24;

pub type Candidates<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// Values that are simpler than `value`. None of them has it among its own, so shrinking ends.
pub fn simpler(value: &Value) -> Candidates<'static, Value> {
    match value {
        Value::Null | Value::Bool(false) => Box::new(empty()),
        Value::Bool(true) => Box::new(once(json!(false))),
        Value::Number(number) => Box::new(simpler_numbers(number).into_iter()),
        Value::String(text) => Box::new(simpler_texts(text).map(Value::from)),
        Value::Array(items) => {
            let shorter = fewer(items.clone()).map(Value::from);
            Box::new(shorter.chain(simpler_inside(value, (0..items.len().min(FEW)).collect())))
        }
        Value::Object(members) => {
            let shorter = fewer(members.clone().into_iter().collect()).map(Value::from_iter);
            Box::new(shorter.chain(simpler_inside(value, members.keys().cloned().collect())))
        }
    }
}

fn simpler_inside<K>(whole: &Value, keys: Vec<K>) -> impl Iterator<Item = Value> + use<K>
where
    K: serde_json::value::Index,
{
    let whole = Rc::new(whole.clone());
    keys.into_iter().flat_map(move |key| {
        let whole = Rc::clone(&whole);
        simpler(&whole[&key]).map(move |part| {
            let mut changed = Value::clone(&whole);
            changed[&key] = part;
            changed
        })
    })
}

/// `items` with some left out: all of them, all but one, then ever shorter runs.
pub fn fewer<T: Clone>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let length = items.len();
    let none = (length > 0).then(Vec::new);
    let singles: Vec<_> = items.iter().take(FEW).filter(|_| length > 2).map(|item| vec![item.clone()]).collect();
    none.into_iter().chain(singles).chain(without_runs(items))
}

/// `items` without one half, one quarter, and so on down to one item.
pub fn without_runs<T: Clone>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let length = items.len();
    let sizes = successors(Some(length.div_ceil(2)), |&size| (size > 1).then(|| size.div_ceil(2)));
    let runs = sizes
        .filter(move |_| length > 1)
        .flat_map(move |size| (0..length).step_by(size).take(FEW).map(move |start| (start, length.min(start + size))));
    runs.map(move |(start, end)| [&items[..start], &items[end..]].concat())
}

fn simpler_texts(text: &str) -> impl Iterator<Item = String> + use<> {
    let (start, rest) = text.split_at(fixed_start(text));
    let (start, letters): (_, Vec<_>) = (start.to_owned(), rest.chars().collect());
    let mut unusual: Vec<_> = letters.iter().copied().filter(|c| !c.is_ascii_alphanumeric()).take(FEW).collect();
    unusual.dedup();
    let singles = once('a').chain(unusual).filter(|_| letters.len() > 1).map(|letter| vec![letter]);
    let all_plain = letters.iter().any(|&letter| letter != 'a').then(|| vec!['a'; letters.len()]);
    let bold: Vec<_> = (!letters.is_empty()).then(Vec::new).into_iter().chain(singles).chain(all_plain).collect();
    let plainer = letters.iter().take(FEW).enumerate();
    let swaps: Vec<_> = plainer.flat_map(|(at, &c)| plainer_letters(c).map(move |plain| (at, plain))).collect();
    let shorter = without_runs(letters.clone());
    let swapped = swaps.into_iter().map(move |(at, plain)| [&letters[..at], &[plain], &letters[at + 1..]].concat());
    let all = bold.into_iter().chain(shorter).chain(swapped);
    all.map(move |letters| start.chars().chain(letters).collect()).filter(|text: &String| is_harmless(text))
}

fn plainer_letters(letter: char) -> impl Iterator<Item = char> {
    let fits =
        move |&plain: &char| plain == 'a' || (plain == '0' && letter.is_ascii_digit()) || plain > '~' && letter > '~';
    ['a', '0', 'é'].into_iter().take_while(move |&plain| plain != letter).filter(fits)
}

/// Powers of ten come first, from below, so that a limit is bracketed before it is searched for.
fn simpler_numbers(number: &Number) -> Vec<Value> {
    let float = number.as_f64().unwrap_or_default();
    let whole = number.as_i128().unwrap_or(float as i128).clamp(-i128::from(i64::MAX), i64::MAX.into()) as i64;
    let (size, sign) = (whole.abs(), whole.signum());
    let tens = successors(Some(1_i64), |power| power.checked_mul(10)).take_while(|&power| power < size);
    let nearer = successors(Some(size / 2), |step| Some(step / 2)).take_while(|&step| step > 0).map(|step| size - step);
    let mut simpler: Vec<_> = once(0).chain(tens.chain(nearer).map(|size| size * sign)).map(Value::from).collect();
    if sign < 0 {
        simpler.insert(1, json!(1));
    }
    if number.is_f64() {
        simpler.insert(1, json!(whole));
        simpler.extend((float.fract() != 0.0).then(|| json!(0.5)));
    }
    simpler.retain(|candidate| candidate.as_number() != Some(number));
    simpler
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::any_within;

    fn smallest(mut value: Value, fails: impl Fn(&Value) -> bool) -> Value {
        while let Some(failing) = simpler(&value).find(&fails) {
            value = failing;
        }
        value
    }

    #[test]
    fn a_failure_shrinks_to_its_cause() {
        let value = json!({"a": [1, {"b": "qv😀 7", "c": 2.5}], "d": true});
        let has_accent = |value: &Value| value.as_str().is_some_and(|text| !text.is_ascii());
        assert_eq!(smallest(value, |value| any_within(value, &has_accent)), json!({"a": [{"b": "é"}]}));
        assert_eq!(smallest(json!(1e308), |value| value.as_f64() > Some(4321.0)), json!(4322));
        assert_eq!(smallest(json!(i64::MIN), |value| value.as_f64() < Some(0.0)), json!(-1));
        assert_eq!(smallest(json!("q".repeat(999)), |value| value.to_string().len() > 41), json!("a".repeat(40)));
    }

    #[test]
    fn a_path_or_address_stays_harmless() {
        let value = json!(["{scratch}/q/v", "https://q.invalid/v", "192.0.2.1", "q/v"]);
        let holds_all = |value: &Value| value[3].as_str().is_some_and(|text| text.contains('/'));
        assert_eq!(smallest(value, holds_all), json!(["{scratch}/", "https://q.invalid/", "192.0.2.1", "a/"]));
    }
}
