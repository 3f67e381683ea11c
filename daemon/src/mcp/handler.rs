//! What rmcp calls for `tools/list` and `tools/call`.

use std::sync::{Arc, LazyLock};

use http_mcp_proto::Version;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, InputRequiredResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::asking::{self, Asked};
use super::inbox::OpenRequest;
use super::progress;
use crate::call::{CallSource, Caller, NamedCaller};
use crate::error::suggest;
use crate::reply::Reply;
use crate::tool::{TOOLS, Tool, Toolbox};

const LONGEST_HOST_NAME: usize = 40;

/// Built once: its clones share the schemas, so a pile of unread listings stays small.
static LISTING: LazyLock<Vec<rmcp::model::Tool>> = LazyLock::new(|| {
    let list = |tool: &&Tool| {
        let annotations = ToolAnnotations::new().read_only(tool.is_read_only).open_world(tool.is_open_world);
        rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(annotations)
    };
    TOOLS.iter().map(list).collect()
});

pub struct Handler {
    toolbox: Arc<Toolbox>,
    /// `None` over HTTP, where each request has its key's holder among its extensions.
    shim: Option<Arc<Caller>>,
}

impl Handler {
    pub fn for_shim(toolbox: Arc<Toolbox>, caller: Arc<Caller>) -> Self {
        Self { toolbox, shim: Some(caller) }
    }

    pub fn for_web(toolbox: Arc<Toolbox>) -> Self {
        Self { toolbox, shim: None }
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = find_tool(&request.name)?;
        let source = self.source(&context).ok_or_else(|| ErrorData::invalid_request("the request has no key", None))?;
        let progress = Arc::clone(&source.progress);
        let from_shim = context.extensions.get::<Arc<OpenRequest>>();
        let call = async {
            if let Some(open) = from_shim {
                open.wait_for_turn().await;
            }
            if asking::is_possible(&context) && self.toolbox.services().may_ask().await {
                return Box::pin(self.call_and_ask(tool, request, source, &context)).await;
            }
            Ok(self.toolbox.call(tool, request.arguments.unwrap_or_default(), source).await)
        };
        // Cancelling is dropping the call, which closes its connection and removes its partial file.
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            reply = call => reply,
            never = progress::report(&context, &progress) => never,
        };
        let reply = match reply {
            Ok(reply) => reply,
            Err(question) => return Ok(CallToolResponse::InputRequired(*question)),
        };
        let is_error = reply.is_error();
        let content = match from_shim {
            // rmcp gets an empty result, and `outbox` puts the reply into it. So a large body is escaped
            // by the shim, not on the thread that all agents share.
            Some(open) => {
                open.set_reply(reply);
                Vec::new()
            }
            None => content_of(reply).await,
        };
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }

    /// Makes the call again after each decision of the person's. In place of a reply it may give a question for them.
    async fn call_and_ask(
        &self,
        tool: &Tool,
        request: CallToolRequestParams,
        source: CallSource,
        context: &RequestContext<RoleServer>,
    ) -> Result<Reply, Box<InputRequiredResult>> {
        let approvals = self.toolbox.services().approvals();
        let dismissed = asking::take_answer(&request, approvals);
        let arguments = request.arguments.unwrap_or_default();
        loop {
            let reply = self.toolbox.call(tool, arguments.clone(), source.clone()).await;
            let Some(id) = reply.approval_id().filter(|id| dismissed.as_deref() != Some(id)) else { return Ok(reply) };
            source.progress.say("waiting for the user's approval");
            match asking::ask(context, approvals, id).await {
                Asked::Decided => {}
                Asked::Dismissed => return Ok(reply),
                Asked::ByResult(question) => return Err(Box::new(question)),
            }
        }
    }

    fn source(&self, context: &RequestContext<RoleServer>) -> Option<CallSource> {
        let Some(caller) = &self.shim else {
            let request = context.extensions.get::<http::request::Parts>()?;
            return request.extensions.get::<NamedCaller>().map(CallSource::from);
        };
        let host_name: String = match context.client_info() {
            Some(host) => host.name.chars().take(LONGEST_HOST_NAME).collect(),
            None => "agent".into(),
        };
        Some(CallSource::new(Arc::clone(caller), host_name.into()))
    }
}

fn find_tool(name: &str) -> Result<&'static Tool, ErrorData> {
    TOOLS.iter().copied().find(|tool| tool.name == name).ok_or_else(|| {
        let hint = suggest(name, TOOLS.iter().map(|tool| tool.name));
        ErrorData::invalid_params(format!("there is no such tool{hint}"), None)
    })
}

async fn content_of(mut reply: Reply) -> Vec<ContentBlock> {
    let image = reply.take_image();
    let mut content = vec![ContentBlock::text(reply.into_text().await)];
    content.extend(image.map(|image| ContentBlock::image(image.base64, image.media_type)));
    content
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("http-mcp", Version::current().to_string()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(LISTING.clone()))
    }

    /// On the heap, so that rmcp moves a pointer about rather than the call's whole state.
    fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> {
        Box::pin(self.call(request, context))
    }
}
