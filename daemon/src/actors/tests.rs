//! The actors, on a real SQLite file.

use std::sync::Arc;
use std::time::Duration;

use super::{Actors, TokenAnswer, TokenRequest, Tokens};
use crate::clock;

use crate::store::{Store, Token};

const TEN_MINUTES: Duration = Duration::from_secs(600);

async fn start() -> (tempfile::TempDir, Actors) {
    let folder = tempfile::tempdir().unwrap();
    let (actors, _) = Actors::start(&Store::open(&folder.path().join("state.db")).unwrap(), 8).await.unwrap();
    (folder, actors)
}

async fn ask(tokens: &Tokens, key: usize) -> TokenAnswer {
    tokens.request(TokenRequest { key: key.to_string(), ..TokenRequest::default() }).await.unwrap()
}

async fn is_cached(tokens: &Tokens, key: usize) -> bool {
    matches!(ask(tokens, key).await, TokenAnswer::Cached(_))
}

async fn cache(tokens: &Tokens, key: usize, lifetime: Duration) {
    let TokenAnswer::Lease(lease) = ask(tokens, key).await else { panic!("no lease") };
    let token = Token {
        access_token: "t".into(),
        token_type: "Bearer".into(),
        scope: None,
        refresh_token: None,
        expires_at: clock::after(lifetime),
        issued_by: None,
    };
    tokens.fill(&lease, Arc::new(token)).await.unwrap();
}

/// No outside input can make an actor panic, so this asks it to.
#[tokio::test]
async fn each_actor_comes_back_from_a_panic_with_its_state() {
    let (_folder, Actors { sessions, tokens, scheduler }) = start().await;
    let until = clock::after(TEN_MINUTES);
    let join_main = async || sessions.create(Arc::default(), Some("main".into()), TEN_MINUTES).await.unwrap();
    let id = join_main().await.id;
    cache(&tokens, 1, TEN_MINUTES).await;
    scheduler.pause("origin".into(), until).await.unwrap();

    // Each question is already in the mailbox when its actor dies.
    sessions.0.crash();
    let joined = join_main().await;
    assert_eq!((joined.id, joined.created), (id, false));
    tokens.0.crash();
    assert!(is_cached(&tokens, 1).await);
    scheduler.0.crash();
    assert_eq!(scheduler.paused_until("origin".into()).await.unwrap(), until);
}

#[tokio::test]
async fn a_dropped_lease_passes_to_a_waiter() {
    let (_folder, Actors { tokens, .. }) = start().await;
    let TokenAnswer::Lease(lease) = ask(&tokens, 1).await else { panic!("no lease") };
    let TokenAnswer::Wait(wait) = ask(&tokens, 1).await else { panic!("no wait") };
    drop(lease);
    assert!(wait.shared_outcome().await.is_none());
    assert!(matches!(ask(&tokens, 1).await, TokenAnswer::Lease(_)));
}

#[tokio::test]
async fn a_full_cache_evicts_the_stale_then_the_least_recently_used() {
    let (_folder, Actors { tokens, .. }) = start().await;
    for key in 0..512 {
        cache(&tokens, key, if key == 300 { Duration::from_secs(29) } else { TEN_MINUTES }).await;
    }
    ask(&tokens, 0).await;
    cache(&tokens, 512, TEN_MINUTES).await;
    cache(&tokens, 513, TEN_MINUTES).await;
    let kept = [is_cached(&tokens, 0).await, is_cached(&tokens, 1).await, is_cached(&tokens, 2).await];
    assert_eq!((tokens.list().await.unwrap().len(), kept), (512, [true, false, true]));
}
