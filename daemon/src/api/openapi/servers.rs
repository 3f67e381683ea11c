//! Where a document says that its API is.

use serde_json::Value;

use super::string;
use crate::api::text::clip;

const MOST: usize = 20;
const LONGEST: usize = 300;

pub fn of_document(document: &Value) -> Vec<String> {
    match document["servers"].as_array() {
        Some(servers) => servers.iter().take(MOST).filter_map(url).collect(),
        None => of_swagger(document).into_iter().collect(),
    }
}

/// A server's URL, with its variables' defaults filled in.
pub fn url(server: &Value) -> Option<String> {
    let mut url = clip(server["url"].as_str()?, LONGEST);
    for (name, variable) in server["variables"].as_object().into_iter().flatten().take(MOST) {
        if let Some(default) = variable["default"].as_str() {
            let placeholder = format!("{{{}}}", clip(name, LONGEST));
            url = clip(&url.replace(&placeholder, &clip(default, LONGEST)), LONGEST);
        }
    }
    Some(url)
}

fn of_swagger(document: &Value) -> Option<String> {
    let path = string(&document["basePath"]);
    let schemes = &document["schemes"];
    let is_only_http = string(&schemes[0]) == "http" && schemes[1].is_null();
    let scheme = if is_only_http { "http" } else { "https" };
    let url = match string(&document["host"]) {
        "" => path.to_owned(),
        host => format!("{scheme}://{host}/{}", path.trim_start_matches('/')),
    };
    (!url.is_empty()).then(|| clip(&url, LONGEST))
}
