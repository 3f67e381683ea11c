//! `connect`: one host's session with a remote MCP server.
//!
//! A host or a server is *modern* if it speaks MCP 2026-07-28 or later, where each request stands alone, and
//! *classic* if it opens with `initialize`. Between two of one era, messages pass as they are.

mod classic_host;
mod headers;
mod host;
mod link;
mod listen;
pub(crate) mod message;
mod modern_host;
mod outcome;
mod relay;
mod tool_list;
mod transport;

use std::sync::Arc;

use futures_util::StreamExt;
use http_mcp_proto::{Remote, ToDaemon, frame};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::host::{Host, HostCall};
use self::link::Link;
use self::message::Message;
use self::transport::Transport;
use crate::call::{Caller, Services};
use crate::error::Result;
use crate::mcp::{Frames, SendHalf};
use crate::offload;

/// The host's notifications that may wait for the server. Later ones are dropped.
const MOST_WAITING_NOTICES: usize = 64;

struct Bridge {
    host: Arc<Host>,
    transport: Transport,
    /// Locked while a link is made, so that the host's requests share one.
    link: tokio::sync::Mutex<Option<Arc<Link>>>,
    /// What must outlast any one link.
    host_setup: Mutex<link::HostSetup>,
    tools: tool_list::Tools,
    listens: modern_host::Listens,
    notices: mpsc::Sender<Message>,
    /// Ends every task of this bridge.
    ended: CancellationToken,
}

/// Serves one shim until it leaves. `retiring` asks it to say goodbye.
pub async fn serve(
    services: Arc<Services>,
    caller: Arc<Caller>,
    remote: Remote,
    mut frames: Frames,
    socket: SendHalf,
    retiring: &CancellationToken,
) {
    let ended = CancellationToken::new();
    let host = Host::start(socket, ended.clone());
    let (notices, mut waiting_notices) = mpsc::channel(MOST_WAITING_NOTICES);
    let bridge = Arc::new(Bridge {
        transport: Transport::new(services, caller, remote, Arc::clone(&host)),
        host,
        link: Default::default(),
        host_setup: Mutex::default(),
        tools: Default::default(),
        listens: Default::default(),
        notices,
        ended,
    });
    let pass_notices = async {
        while let Some(notice) = waiting_notices.recv().await {
            bridge.pass_notice(notice).await;
        }
    };
    let read = async {
        while let Some(Ok(frame)) = frames.next().await {
            let frame = frame.freeze();
            let (id, line) = match frame::decode(&frame) {
                Ok(ToDaemon::Line { id, line }) => (id.map(str::to_owned), frame.slice_ref(line)),
                _ => return bridge.host.settle().await,
            };
            let message = offload::blocking_if_large(line.len(), move || Message::parse(&line)).await;
            bridge.receive(id, message).await;
        }
    };
    let announce_retirement = async {
        retiring.cancelled().await;
        bridge.host.announce_retirement().await;
        std::future::pending().await
    };
    tokio::select! {
        () = read => {}
        () = pass_notices => {}
        () = announce_retirement => {}
        () = bridge.ended.cancelled() => {}
    }
    bridge.ended.cancel();
    if let Some(link) = bridge.link.lock().await.take() {
        bridge.transport.end_session(&link);
    }
}

impl Bridge {
    /// Takes one line from the host. `id` is that of a request, as the shim spells it.
    async fn receive(self: &Arc<Self>, id: Option<String>, message: Result<Message>) {
        match (id, message) {
            (Some(id), Ok(request)) => {
                let Some(call) = self.host.open_call(id, &request).await else { return };
                let bridge = Arc::clone(self);
                self.spawn(async move { bridge.serve_call(&call, request).await });
            }
            (Some(id), Err(error)) => self.host.answer_id(&id, self.transport.as_rpc_error(error).await).await,
            (None, Ok(answer)) if answer.method.is_none() => self.host.take_answer(answer),
            (None, Ok(notice)) if notice.is("notifications/cancelled") => self.host.cancel_call(&notice),
            // Each link says this itself.
            (None, Ok(notice)) if notice.is("notifications/initialized") => {}
            (None, Ok(notice)) => drop(self.notices.try_send(notice)),
            (None, Err(_)) => {}
        }
    }

    async fn serve_call(self: &Arc<Self>, call: &Arc<HostCall>, request: Message) {
        let is_handshake = request.is("initialize");
        let answer = match call.cancelled.run_until_cancelled(self.answer(call, request)).await {
            Some(Ok(answer)) => answer,
            Some(Err(error)) => self.transport.as_rpc_error(error).await,
            None => return,
        };
        let is_accepted = answer.result.is_some();
        self.host.reply(call, answer).await;
        // Only now may the server hear that the host is ready for its questions.
        if is_handshake && is_accepted {
            let _ = self.ready_link().await;
        }
    }

    async fn answer(self: &Arc<Self>, call: &Arc<HostCall>, request: Message) -> Result<Message> {
        self.host_setup.lock().note(&request, &self.host);
        if request.is("initialize") {
            return self.greet_classic_host().await;
        }
        let is_listing = request.is("tools/list");
        let answer = self.forward(call, request).await?;
        if is_listing { self.screen_tools(answer).await } else { Ok(answer) }
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> tokio::task::AbortHandle {
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(work)).abort_handle()
    }
}
