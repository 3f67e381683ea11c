//! MCP ends here: one rmcp handler serves shims and `/mcp` alike.

mod inbox;
mod outbox;
mod progress;
mod socket;

use std::sync::{Arc, LazyLock};

use http_mcp_proto::Version;
pub use inbox::Frames;
pub use outbox::SendHalf;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
pub use socket::serve_shim;

use crate::fetch::Progress;
use crate::tool::{self, Client, HTTP, HTTP_READ, Invocation, Toolbox};

static TOOLS: [&LazyLock<tool::Tool>; 2] = [&HTTP, &HTTP_READ];

/// Built once: its clones share the schemas, so a pile of unread listings stays small.
static LISTED: LazyLock<[Tool; 2]> = LazyLock::new(|| {
    TOOLS.map(|tool| {
        let annotations = ToolAnnotations::new().read_only(tool.is_read_only).open_world(!tool.is_read_only);
        Tool::new(tool.name, tool.description, tool.input_schema()).with_annotations(annotations)
    })
});

pub struct Handler {
    pub toolbox: Arc<Toolbox>,
    /// A shim's is fixed. Over HTTP each request brings its own, as a [`WebCaller`].
    pub client: Option<Arc<Client>>,
}

/// Put among an HTTP request's extensions once its key has been checked.
#[derive(Clone)]
pub struct WebCaller {
    pub client: Arc<Client>,
    pub name: Arc<str>,
}

impl Handler {
    async fn call(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params("there is no such tool; use `http` or `http_read`", None))?;
        let (client, agent) =
            self.caller(&context).ok_or_else(|| ErrorData::invalid_request("the request has no key", None))?;
        let progress = Arc::<Progress>::default();
        let arguments = request.arguments.unwrap_or_default();
        let from_shim = context.extensions.get::<Arc<inbox::Open>>();
        let call = async {
            if let Some(open) = from_shim {
                open.take_turn().await;
            }
            self.toolbox
                .call(Invocation { tool, arguments, client: &client, agent, progress: Arc::clone(&progress) })
                .await
        };
        // Cancelling is dropping the call, which closes its connection and removes its partial file.
        let mut output = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            output = call => output,
            never = progress::report(&context, &progress) => match never {},
        };
        let text = output.take_text().await;
        let text = match from_shim {
            Some(open) => open.keep_text(text),
            None => text.joined().await,
        };
        let mut content = vec![ContentBlock::text(text)];
        content.extend(output.image.map(|image| ContentBlock::image(image.base64, image.media_type)));
        Ok(if output.failed { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }

    fn caller(&self, context: &RequestContext<RoleServer>) -> Option<(Arc<Client>, Arc<str>)> {
        if let Some(client) = &self.client {
            let host = context
                .client_info()
                .map_or_else(|| "agent".into(), |host| host.name.chars().take(40).collect::<String>());
            return Some((Arc::clone(client), host.into()));
        }
        let caller = context.extensions.get::<http::request::Parts>()?.extensions.get::<WebCaller>()?;
        Some((Arc::clone(&caller.client), Arc::clone(&caller.name)))
    }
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
        Ok(ListToolsResult::with_all_items(LISTED.to_vec()))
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
