//! The supervisor, on a real SQLite file: no outside input can make an actor panic, so these ask it to.

use std::sync::Arc;
use std::time::Duration;

use super::{Actors, Answer, Scope, TokenRequest, Tokens};
use crate::clock;
use crate::error::Kind;
use crate::store::{Store, Token};

async fn start() -> (tempfile::TempDir, Actors) {
    let folder = tempfile::tempdir().unwrap();
    let (actors, _) = Actors::start(&Store::open(&folder.path().join("state.db")).unwrap(), 8).await.unwrap();
    (folder, actors)
}

fn request(key: usize) -> TokenRequest {
    TokenRequest { key: key.to_string(), ..TokenRequest::default() }
}

fn cache(tokens: &mut Tokens, key: usize, lifetime: i64) {
    let Answer::Lease(lease) = tokens.request(request(key)) else { panic!("no lease") };
    let (access_token, token_type, expires_at) = ("t".into(), "Bearer".into(), clock::now() + lifetime);
    tokens.fill(
        lease.slot.clone(),
        Arc::new(Token { access_token, token_type, scope: None, refresh_token: None, expires_at, issued_by: None }),
    );
}

#[tokio::test]
async fn each_actor_comes_back_from_a_panic_with_its_state() {
    let (_folder, Actors { sessions, tokens, scheduler }) = start().await;
    let until = clock::after(Duration::from_secs(600));
    let (id, ..) =
        sessions.ask(|it| it.create(&Scope::default(), Some("main"), Duration::from_secs(600))).await.unwrap();
    tokens.ask(|it| cache(it, 1, 600_000)).await.unwrap();
    scheduler.ask(move |it| it.pause("origin".into(), until)).await.unwrap();

    // Each second question is already in the mailbox when its actor dies.
    let (crash, found) =
        tokio::join!(sessions.ask(|_| panic!("asked to")), sessions.ask(|it| it.find(&Scope::default(), "main")));
    assert_eq!((crash.unwrap_err().kind, found.unwrap().unwrap()), (Kind::Internal, id));
    let (crash, answer) = tokio::join!(tokens.ask(|_| panic!("asked to")), tokens.ask(|it| it.request(request(1))));
    assert!(crash.is_err() && matches!(answer, Ok(Answer::Token(_))));
    let (crash, paused) =
        tokio::join!(scheduler.ask(|_| panic!("asked to")), scheduler.ask(|it| it.paused_until("origin")));
    assert_eq!((crash.is_err(), paused.unwrap()), (true, until));
}

#[tokio::test]
async fn a_dropped_lease_passes_to_a_waiter() {
    let (_folder, Actors { tokens, .. }) = start().await;
    let ask = async || tokens.ask(|it| it.request(request(1))).await.unwrap();
    let (Answer::Lease(lease), Answer::Wait(wait)) = (ask().await, ask().await) else {
        panic!("not a lease, then a wait")
    };
    drop(lease);
    assert!(wait.shared().await.is_none() && matches!(ask().await, Answer::Lease(_)));
}

#[tokio::test]
async fn a_full_cache_evicts_the_expired_then_the_least_recently_used() {
    let (_folder, Actors { tokens, .. }) = start().await;
    let kept = tokens.ask(|tokens| {
        (0..512).for_each(|key| cache(tokens, key, if key == 300 { 0 } else { 600_000 }));
        tokens.request(request(0));
        (512..514).for_each(|key| cache(tokens, key, 600_000));
        (tokens.list().len(), [0, 1, 2].map(|key| matches!(tokens.request(request(key)), Answer::Token(_))))
    });
    assert_eq!(kept.await.unwrap(), (512, [true, false, true]));
}
