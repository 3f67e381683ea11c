//! The arguments that give a request's body.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, header};
use serde::de::IgnoredAny;
use serde_json::Value;
use url::form_urlencoded;

use super::form_fields::FormFields;
use crate::call::{Content, Part};
use crate::errand::FormValues;
use crate::error::{Result, invalid, quote_start};
use crate::json;
use crate::tool::arguments::{
    ArgumentType, MaybeFiller, Nested, Pairs, arguments, check_repeats, items, object, scalar, wrong,
};
use crate::tool::request_parts::{FORM, decode_base64};

const MOST_PARTS: usize = 1000;
const BINARY: &str = "application/octet-stream";

arguments! {
    pub struct BodyArguments {
        /// JSON body; an array as a JSON string
        json: Option<MaybeFiller<JsonText>>,
        /// URL-encoded body
        form: Option<MaybeFiller<FormFields>>,
        /// Text body
        body: Option<MaybeFiller<AnyText>>,
        /// Binary body
        body_base64: Option<MaybeFiller<Base64>>,
        /// File to send as the body
        body_file: Option<MaybeFiller<String>>,
        /// {field: text or {path,filename,content_type}}
        multipart: Option<MaybeFiller<Parts>>,
    }
}

arguments! {
    struct FilePart {
        /// The file to send
        path: String,
        /// Its name for the server
        filename: Option<String>,
        /// Its type
        content_type: Option<String>,
    }
}

/// One of the bodies that a call gave.
#[derive(Clone)]
pub struct Body {
    pub argument: &'static str,
    pub is_filler: bool,
    content: Content,
    content_type: Option<&'static str>,
    /// For a body that is made of fields.
    form_values: Option<Arc<FormValues>>,
}

impl BodyArguments {
    /// The body that the call means, if any. An empty one, such as `json: {}`, is filler unless the method `takes_body`.
    pub fn choose(self, takes_body: bool) -> Result<Option<Body>> {
        let (fillers, meant): (Vec<_>, Vec<_>) = self.all().into_iter().flatten().partition(|body| body.is_filler);
        if let [first, second, ..] = &meant[..] {
            return Err(invalid(format!("give one body, not both `{}` and `{}`", first.argument, second.argument)));
        }
        let candidates = if meant.is_empty() && takes_body { fillers } else { meant };
        Ok(candidates.into_iter().next())
    }

    fn all(self) -> [Option<Body>; 6] {
        fn body<K>(offered: Option<MaybeFiller<K>>, make: fn(K) -> Body) -> Option<Body> {
            offered.map(|MaybeFiller { value, is_filler }| Body { is_filler, ..make(value) })
        }
        [
            body(self.json, Body::json),
            body(self.form, Body::form),
            body(self.body, |AnyText(text)| Body::new("body", None, Content::bytes(text))),
            body(self.body_base64, |Base64(bytes)| Body::new("body_base64", Some(BINARY), Content::bytes(bytes))),
            body(self.body_file, |path| Body::new("body_file", Some(BINARY), Content::File(path))),
            body(self.multipart, Body::multipart),
        ]
    }
}

impl Body {
    fn new(argument: &'static str, content_type: Option<&'static str>, content: Content) -> Self {
        Self { argument, is_filler: false, content, content_type, form_values: None }
    }

    pub fn json(JsonText(text): JsonText) -> Self {
        Self::new("json", Some("application/json"), Content::bytes(text))
    }

    pub fn form(FormFields(texts): FormFields) -> Self {
        let pairs = texts.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
        let content = Content::bytes(form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish());
        let values = FormValues { texts, files: Vec::new() };
        Self { form_values: Some(values.into()), ..Self::new("form", Some(FORM), content) }
    }

    fn multipart(Parts(parts): Parts) -> Self {
        let mut values = FormValues::default();
        for (name, part) in &parts {
            let Some(text) = part.as_text() else {
                values.files.push((name.clone(), part.clone()));
                continue;
            };
            match values.texts.last_mut() {
                Some((last, texts)) if last == name => texts.push(text),
                _ => values.texts.push((name.clone(), vec![text])),
            }
        }
        Self { form_values: Some(values.into()), ..Self::new("multipart", None, Content::Multipart(parts)) }
    }

    pub fn into_form_values(self) -> Result<Arc<FormValues>> {
        self.form_values
            .ok_or_else(|| invalid(format!("`submit` takes `form` or `multipart`, not `{}`", self.argument)))
    }

    /// Also gives `headers` its type, unless they have one.
    pub fn into_content(self, headers: &mut HeaderMap) -> Content {
        if let Some(content_type) = self.content_type {
            headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
        }
        self.content
    }
}

/// A string that holds JSON is sent as it stands, so that nothing inside it changes.
pub struct JsonText(String);

impl ArgumentType for JsonText {
    fn schema() -> Value {
        Pairs::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Value::String(text) = value else { return Ok(Some(Self(json::text(&value)))) };
        match serde_json::from_str::<IgnoredAny>(&text) {
            Ok(_) => Ok(Some(Self(text))),
            Err(error) if text.trim_start().starts_with(['{', '[']) => {
                Err(invalid(format!("`{name}` is not valid JSON: {error}")))
            }
            Err(_) => Ok(Some(Self(json::text(&text)))),
        }
    }
}

/// Some hosts parse a string that looks like JSON, so any value is written out again.
pub struct AnyText(pub String);

impl ArgumentType for AnyText {
    fn schema() -> Value {
        String::schema()
    }

    fn parse(value: Value, _: &str) -> Result<Option<Self>> {
        Ok(Some(Self(if let Value::String(text) = value { text } else { json::text(&value) })))
    }
}

struct Base64(Vec<u8>);

impl ArgumentType for Base64 {
    fn schema() -> Value {
        String::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let bytes = scalar(value).and_then(|text| decode_base64(text.as_bytes()));
        bytes.map(Self).map(Some).ok_or_else(|| wrong(name, "base64"))
    }
}

struct Parts(Vec<(String, Part)>);

impl ArgumentType for Parts {
    fn schema() -> Value {
        Pairs::schema()
    }

    fn parse(value: Value, name: &str) -> Result<Option<Self>> {
        let Some(fields) = object(value, name)? else { return Ok(None) };
        let mut parts = Vec::new();
        for (field, value) in fields {
            let items = items(value);
            check_repeats(name, &field, items.len())?;
            for item in items.into_iter().filter(|item| !item.is_null()) {
                if parts.len() == MOST_PARTS {
                    return Err(invalid(format!("`{name}` takes at most {MOST_PARTS} parts")));
                }
                parts.push((field.clone(), part(item, name, &field)?));
            }
        }
        Ok(Some(Self(parts)))
    }
}

fn part(item: Value, name: &str, field: &str) -> Result<Part> {
    let part = if item.is_object() {
        let file = Nested::parse(item, &format!("{name}.{}", quote_start(field)))?;
        file.map(|Nested(FilePart { path, filename, content_type })| Part::File { path, filename, content_type })
    } else {
        scalar(item).map(Part::text)
    };
    part.ok_or_else(|| wrong(name, "an object of texts and {path} objects"))
}
