//! Parsing a host's message.

use indexmap::IndexMap;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetMeta,
    JsonRpcMessage, JsonRpcVersion2_0, RequestId,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json;

/// A `json` argument this long is not made into a tree, which would cost ten times what sending it does.
const LARGE_JSON: usize = 64 << 10;

pub fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    json::check_size(line)?;
    with_large_json_as_text(line).map_or_else(|| parse_whole(line), Ok)
}

/// `None` unless it is a tool's call with such an argument.
pub fn with_large_json_as_text(line: &[u8]) -> Option<ClientJsonRpcMessage> {
    let large = large_json_argument(line)?;
    let place = line.subslice_range(large.as_bytes())?;
    let mut message = parse_whole(&[&line[..place.start], b"null", &line[place.end..]].concat()).ok()?;
    if let JsonRpcMessage::Request(request) = &mut message
        && let ClientRequest::CallToolRequest(call) = &mut request.request
    {
        // As a string, it is sent as it stands.
        call.params.arguments.get_or_insert_default().insert("json".into(), large.into());
    }
    Some(message)
}

fn large_json_argument(line: &[u8]) -> Option<&str> {
    #[derive(Deserialize)]
    struct ToolCall<'a> {
        #[serde(rename = "method")]
        _method: CallToolRequestMethod,
        #[serde(borrow)]
        params: Params<'a>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: IndexMap<String, &'a RawValue>,
    }
    if line.len() < LARGE_JSON {
        return None;
    }
    let argument = serde_json::from_slice::<ToolCall<'_>>(line).ok()?.params.arguments.get("json")?.get();
    (argument.len() >= LARGE_JSON && argument.starts_with(['{', '[']) && !seems_deep(argument)).then_some(argument)
}

/// A quick estimate, which counts brackets in strings too. What seems deep goes to the parser, which has the limit.
fn seems_deep(json: &str) -> bool {
    const DEEP: usize = 100;
    let count = |block: &[u8], pair: [u8; 2]| {
        block.iter().map(|byte| u8::from((*byte == pair[0]) | (*byte == pair[1]))).sum::<u8>()
    };
    let mut depth = 0;
    json.as_bytes().as_chunks::<32>().0.iter().any(|block| {
        depth += usize::from(count(block, *b"[{"));
        let is_deep = depth > DEEP;
        depth = depth.saturating_sub(count(block, *b"]}").into());
        is_deep
    })
}

/// rmcp finds a message's type by trying each in turn, which costs more than a small request does.
/// So the commonest is tried first.
fn parse_whole(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    struct ToolCall {
        #[serde(rename = "jsonrpc")]
        _version: JsonRpcVersion2_0,
        #[serde(rename = "method")]
        _method: CallToolRequestMethod,
        id: RequestId,
        params: CallToolRequestParams,
    }
    let Ok(ToolCall { id, mut params, .. }) = serde_json::from_slice(line) else { return serde_json::from_slice(line) };
    let meta = params.meta.take();
    let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    if let Some(meta) = meta {
        *request.get_meta_mut() = meta;
    }
    Ok(JsonRpcMessage::request(request, id))
}
