//! The one loop that sends a request again: for a redirect, a retry, a closed connection, fresh
//! credentials or a body that broke off.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::time::Instant;
use url::Url;

use super::attempt::Attempt;
use super::pause::SharedPause;
use super::retry::{self, Decision, FailureStage, ResendCounts};
use super::trace::{MOST_TRACED, TracedHop};
use super::{Authorizer, Failure, Journal, Purpose, Request, Response, Sender, SessionCookies, TimeoutKind, redirect};
use crate::clock;
use crate::error::{Because, Kind, Result};

/// Takes the final response. If its body breaks off, the hop may be sent again and a new one given.
pub trait BodyReader: Send {
    type Received;

    /// It may change `request`, to ask for only the rest of a body next time.
    fn receive(
        &mut self,
        response: Response,
        request: &mut Request,
    ) -> impl Future<Output = Result<Self::Received, Failure>> + Send;
}

/// Leaves the body for its caller to read.
struct LeaveBodyUnread;

impl BodyReader for LeaveBodyUnread {
    type Received = Response;

    async fn receive(&mut self, response: Response, _: &mut Request) -> Result<Response, Failure> {
        Ok(response)
    }
}

/// What a request went through.
#[derive(Default)]
pub struct HopHistory {
    pub redirects: Vec<Url>,
    /// Empty unless the request is traced.
    pub trace: Vec<TracedHop>,
    pub retries: u32,
    pub retried_on: Vec<u16>,
    /// A wait that the server asked for and we did not make.
    pub retry_after: Option<Duration>,
}

/// One request on its way.
pub struct Fetch {
    sender: Sender,
    /// Always the current hop, which is the one that is sent again.
    request: Request,
    authorizer: Option<Box<dyn Authorizer>>,
    journal: Option<Arc<dyn Journal>>,
    cookies: SessionCookies,
    pause: SharedPause,
    history: HopHistory,
    hop: HopState,
    is_first_hop: bool,
    is_whole_job: bool,
}

#[derive(Default)]
struct HopState {
    /// Whether it has waited out the pause that the server asked of other callers.
    has_paused: bool,
    has_renewed_credentials: bool,
    /// Attempts since the last wait that were repeated at once.
    resends: u32,
    /// How long those took, which a limit on the whole hop counts too.
    time_used: Duration,
}

/// What follows an attempt that did not end the request.
enum Next {
    Redirect(StatusCode, Url),
    ResendNow,
    WaitThenRetry(Duration),
}

enum Answer {
    Given(Response),
    /// Its credentials were, and there are now others.
    TurnedDown(Response),
}

impl Fetch {
    pub fn new(sender: Sender, request: Request) -> Self {
        Self {
            sender,
            request,
            authorizer: None,
            journal: None,
            cookies: SessionCookies::default(),
            pause: SharedPause::default(),
            history: HopHistory::default(),
            hop: HopState::default(),
            is_first_hop: true,
            is_whole_job: false,
        }
    }

    /// Adds a profile's credentials to each hop that lies within the request's `rules`.
    pub fn authorize_with(&mut self, authorizer: impl Authorizer + 'static) {
        self.authorizer = Some(Box::new(authorizer));
    }

    /// Records a background job's writes. If this is the job's only request, it also goes on from where the job had
    /// come, and its waits are the job's.
    pub fn record_in(&mut self, journal: Arc<dyn Journal>, is_whole_job: bool) {
        if is_whole_job {
            self.history.retries = journal.earlier_attempts();
            self.hop.has_paused = self.history.retries > 0;
        }
        self.is_whole_job = is_whole_job;
        self.journal = Some(journal);
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn history(&self) -> &HopHistory {
        &self.history
    }

    /// Makes a listing's next page the current hop, with redirects of its own.
    pub fn start_next_page(&mut self, request: Request) {
        let url = request.url.clone();
        self.request = request;
        self.history.redirects.clear();
        self.move_to(url);
    }

    /// The final response, with its body unread.
    pub async fn send(&mut self) -> Result<Response> {
        self.send_to(&mut LeaveBodyUnread).await
    }

    /// Sends hop after hop until `reader` has taken the final response.
    pub async fn send_to<R: BodyReader>(&mut self, reader: &mut R) -> Result<R::Received> {
        loop {
            let next = match self.attempt().await {
                Err(failure) => self.after_failure(failure)?,
                Ok(Answer::TurnedDown(response)) => {
                    response.body.discard().await;
                    Next::ResendNow
                }
                Ok(Answer::Given(response)) => match self.after_head(&response).await? {
                    Some(next) => {
                        response.body.discard().await;
                        next
                    }
                    None => match reader.receive(response, &mut self.request).await {
                        Ok(received) => return Ok(received),
                        Err(failure) => self.after_failure(failure)?,
                    },
                },
            };
            match next {
                Next::Redirect(status, url) => self.follow(status, url),
                Next::ResendNow => self.hop.resends += 1,
                Next::WaitThenRetry(wait) => Box::pin(self.back_off(wait)).await?,
            }
        }
    }

    /// Every sending passes these stages, so none escapes the guard, a profile's rules or its rate.
    async fn attempt(&mut self) -> Result<Answer, Failure> {
        let Self { sender, request, hop, .. } = self;
        if request.must_only_read && request.is_write() {
            return Err(Kind::Blocked
                .because("this call may only read, and a method override would make it write")
                .into());
        }
        if request.purpose == Purpose::Login && request.rules.is_none() && request.payload.length() > 0 {
            return Err(Kind::Blocked.because("the site redirected the password out of `base_url`").into());
        }
        if request.purpose == Purpose::Callers {
            request.is_approved = sender.gate().admit(request).await? == super::Admission::Approved;
        }
        let mut authorizer = if request.rules.is_some() { self.authorizer.as_mut() } else { None };
        let credentials = match &mut authorizer {
            Some(authorizer) => Some(authorizer.authorize(request).await?),
            None => None,
        };
        if !hop.has_paused {
            hop.has_paused = true;
            self.pause.wait_out(sender, request, &mut self.cookies).await?;
        }
        let attempt = Attempt::prepare(sender, request).await?;
        if let Some(rules) = &request.rules {
            rules.wait_for_rate(request).await?;
        }
        let cookies = self.cookies.for_hop(sender, request).await?;
        // A job starts again from its first request, whose second answer may stop the rest.
        if let Some(journal) = &self.journal
            && (!request.is_idempotent() || (request.is_write() && !self.is_whole_job))
        {
            journal.sending_write().await?;
        }
        let now = Instant::now();
        let started = if request.timeout.kind == TimeoutKind::Whole { now - hop.time_used } else { now };
        let mut traced = None;
        let sent = attempt.send(credentials.as_ref(), cookies, started, &mut traced).await;
        if self.history.trace.len() < MOST_TRACED {
            self.history.trace.extend(traced.map(|hop| *hop));
        }
        hop.time_used = started.elapsed();
        let status = sent.as_ref().ok().map(|response| response.status.as_u16());
        sender.progress().note_hop(request, self.cookies.session_id(), status, now.elapsed());
        let mut response = sent?;
        let is_turned_down = match authorizer {
            Some(authorizer) => authorizer.review(request, &mut response, !hop.has_renewed_credentials).await?,
            None => false,
        };
        self.cookies.keep(sender, request, &response).await?;
        if !is_turned_down {
            return Ok(Answer::Given(response));
        }
        hop.has_renewed_credentials = true;
        hop.time_used = Duration::ZERO;
        Ok(Answer::TurnedDown(response))
    }

    /// `None` if this response is the final one.
    async fn after_head(&mut self, response: &Response) -> Result<Option<Next>> {
        let status = response.status;
        let retry_after = retry::wait_asked_for(&self.request, response);
        self.pause.update_from_response(&self.sender, &self.request, &self.cookies, status, retry_after).await?;
        self.history.retry_after = None;
        if let Decision::WaitThenRetry(wait) = self.decide(FailureStage::Status { status, retry_after }) {
            self.history.retried_on.push(status.as_u16());
            return Ok(Some(Next::WaitThenRetry(wait)));
        }
        self.history.retry_after = retry_after;
        let target = redirect::target(&self.request, response, self.history.redirects.len())?;
        Ok(target.map(|url| Next::Redirect(status, url)))
    }

    fn after_failure(&mut self, Failure { error, stage }: Failure) -> Result<Next> {
        let Some(stage) = stage else { return Err(error) };
        match self.decide(stage) {
            Decision::ResendNow => {
                self.request.http1_only |= stage == FailureStage::NeedsHttp1;
                Ok(Next::ResendNow)
            }
            Decision::WaitThenRetry(wait) => Ok(Next::WaitThenRetry(wait)),
            Decision::OutcomeUnknown => {
                let method = &self.request.method;
                Err(Kind::OutcomeUnknown
                    .because(&error)
                    .add_sentence(format!(
                        "The {method} was sent, so it may have taken effect: check before you send it again"
                    ))
                    .with(|details| details.cause = Some(error.kind)))
            }
            Decision::TookEffect => {
                Err(error.add_sentence("The server had already answered, so the request took effect"))
            }
            Decision::Stop if self.history.retries == 0 => Err(error),
            Decision::Stop => Err(error.with(|details| details.attempts = Some(self.history.retries + 1))),
        }
    }

    fn decide(&self, stage: FailureStage) -> Decision {
        retry::decide(&self.request, stage, ResendCounts { retries: self.history.retries, resends: self.hop.resends })
    }

    async fn back_off(&mut self, wait: Duration) -> Result<()> {
        self.history.retries += 1;
        self.hop = HopState { has_paused: true, ..HopState::default() };
        let attempts = self.history.retries;
        let wait = wait.max(self.pause.time_left(&self.sender, &self.request, &self.cookies).await?);
        self.sender.progress().say(format!("attempt {attempts} failed; waiting {} ms", wait.as_millis()));
        match &self.journal {
            Some(journal) if self.is_whole_job => journal.wait(clock::after(wait), attempts, self.is_first_hop).await?,
            _ => tokio::time::sleep(wait).await,
        }
        Ok(())
    }

    fn follow(&mut self, status: StatusCode, url: Url) {
        if redirect::becomes_get(status, &self.request.method) {
            self.request.become_get();
        }
        self.history.redirects.push(url.clone());
        self.move_to(url);
    }

    fn move_to(&mut self, url: Url) {
        self.request.move_to(url);
        self.hop = HopState::default();
        self.is_first_hop = false;
    }
}
