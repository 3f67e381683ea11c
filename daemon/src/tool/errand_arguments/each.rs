//! The items of `each`, and the request that each one makes.

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use crate::errand::{Item, Requests};
use crate::error::{Result, invalid, quote_start};
use crate::fetch::{RESERVED, check_url_length};
use crate::json;
use crate::tool::arguments::{ArgumentType, Nested, items, scalar, unquoted};
use crate::tool::request_arguments::{Changes, GAP, Template};

const MOST_ITEMS: usize = 1000;

pub struct Items(Vec<Value>);

impl ArgumentType for Items {
    fn schema() -> Value {
        Vec::<String>::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        match unquoted(value).map(items) {
            Some(items) if items.len() > MOST_ITEMS => {
                Err(invalid(format!("`{name}` takes at most {MOST_ITEMS} items")))
            }
            items => Ok(items.map(Self)),
        }
    }
}

impl Items {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Also says whether they open WebSockets. With a gap in `output_path`, each item has a file of its own.
    pub fn into_requests(self, template: &Template, output_path: Option<&str>) -> Result<(Requests, bool)> {
        if self.is_empty() {
            return Err(invalid("`each` has no items, so nothing was sent; leave it out to send one request"));
        }
        let mut made = Vec::new();
        let mut websockets = 0;
        for given in self.0 {
            let (changes, text) = changes_for(&given, template)?;
            let (mut request, is_websocket) = template.request(Some(changes))?;
            request.spec.is_one_of_many = true;
            request.number = made.len();
            websockets += usize::from(is_websocket);
            let output_path = match (output_path.filter(|path| path.contains(GAP)), text) {
                (Some(path), Some(text)) => Some(filled(path, &text)?),
                (Some(_), None) => return Err(invalid("`{}` in `output_path` needs items that are texts or numbers")),
                (None, _) => None,
            };
            made.push(Item { given, request, output_path });
        }
        if websockets > 0 && websockets < made.len() {
            return Err(invalid("`each` cannot mix WebSockets with other requests"));
        }
        Ok((Requests::Each(made), websockets > 0))
    }
}

/// Also gives the item's text, unless it is an object.
fn changes_for(item: &Value, template: &Template) -> Result<(Changes, Option<String>)> {
    let inside = item.as_str().filter(|text| text.starts_with('{')).and_then(|text| json::parse(text.as_bytes()).ok());
    let item: Value = inside.unwrap_or_else(|| item.clone());
    if item.is_object() {
        let changes = Nested::parse(item, "each[]")?.map(|Nested(changes)| changes);
        return Ok((changes.unwrap_or_default(), None));
    }
    let text = scalar(item).ok_or_else(|| invalid("an item of `each` must be a text, a number or an object"))?;
    if matches!(text.trim(), "" | "." | "..") {
        return Err(invalid(format!(
            "the item `{}` of `each` would name another resource; nothing was sent",
            quote_start(&text)
        )));
    }
    let url = match template.url() {
        None | Some(GAP) => text.clone(),
        Some(url) if url.contains(GAP) => filled(url, &text)?,
        Some(_) => return Err(invalid("`url` needs a `{}` for the items of `each` to replace")),
    };
    Ok((Changes::of_url(url), Some(text)))
}

fn filled(with_gaps: &str, item: &str) -> Result<String> {
    let encoded = utf8_percent_encode(item, RESERVED).to_string();
    check_url_length(with_gaps.len() + with_gaps.matches(GAP).count().saturating_mul(encoded.len()))?;
    Ok(with_gaps.replace(GAP, &encoded))
}
