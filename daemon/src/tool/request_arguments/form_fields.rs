//! `form`: fields whose values may be lists, or objects that are sent in brackets.

use serde_json::{Map, Value};

use crate::error::{Result, invalid};
use crate::tool::arguments::{ArgumentType, Pairs, check_repeats, object, scalar};

/// Each name repeats those around it, so a small call could otherwise make a huge request.
const LONGEST_NESTED_NAME: usize = 512;

/// Each name with its values, of which it may have none.
#[derive(Default)]
pub struct FormFields(pub Vec<(String, Vec<String>)>);

impl ArgumentType for FormFields {
    fn schema() -> Value {
        Pairs::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(given) = object(value, name)? else { return Ok(None) };
        let mut fields = Self::default();
        given.into_iter().try_for_each(|(field, value)| fields.add(field, value))?;
        Ok(Some(fields))
    }
}

impl FormFields {
    fn add(&mut self, name: String, value: Value) -> Result<()> {
        let is_nested = |item: &Value| item.is_object() || item.is_array();
        match value {
            Value::Null => {}
            Value::Object(inner) => self.add_inside(&name, inner)?,
            Value::Array(items) if items.iter().any(is_nested) => {
                self.add_inside(&name, (0..).map(|index: usize| index.to_string()).zip(items).collect())?;
            }
            Value::Array(items) => {
                check_repeats("form", &name, items.len())?;
                // Inside brackets, PHP, Rails and Stripe all want a list marked as one.
                let name = if name.ends_with(']') && !name.ends_with("[]") { name + "[]" } else { name };
                self.0.push((name, items.into_iter().filter_map(scalar).collect()));
            }
            value => self.0.push((name, scalar(value).into_iter().collect())),
        }
        Ok(())
    }

    fn add_inside(&mut self, name: &str, inner: Map<String, Value>) -> Result<()> {
        if name.len() > LONGEST_NESTED_NAME {
            return Err(invalid(format!("a nested name in `form` is over {LONGEST_NESTED_NAME} bytes long")));
        }
        inner.into_iter().try_for_each(|(key, value)| self.add(format!("{name}[{key}]"), value))
    }
}
