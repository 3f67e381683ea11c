//! config.toml as it changes. Editors truncate a file and write it again, and what is there in between must
//! never count: it would lack the limits further down.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::Config;
use crate::error::{Because, Error, Kind, Result};

/// A version that lacks a key of the one before counts only once it has stood this long.
const SETTLES_IN: Duration = Duration::from_millis(300);
/// A call waits for this many versions at most, and then goes on under the last that counted.
const MOST_WAITS: usize = 10;

/// Changes whenever a file is edited or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(Option<(SystemTime, u64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok())
    }

    fn is_of_empty_file(self) -> bool {
        matches!(self.0, Some((_, 0)))
    }

    fn age(self) -> Duration {
        self.0.and_then(|(modified, _)| modified.elapsed().ok()).unwrap_or_default()
    }
}

pub struct ConfigFile {
    path: PathBuf,
    loaded: Mutex<Loaded>,
}

struct Loaded {
    stamp: Stamp,
    /// The last version that parsed.
    good: Option<Arc<Config>>,
    error: Option<Error>,
    /// A version that may be half written, and when it was first seen.
    unsettled: Option<(Stamp, Instant)>,
}

impl ConfigFile {
    pub async fn open(path: PathBuf) -> Self {
        let stamp = Stamp::of(&path);
        if stamp.is_of_empty_file() {
            tokio::time::sleep(SETTLES_IN.saturating_sub(stamp.age())).await;
        }
        let empty = Config { folder: path.parent().unwrap_or(&path).to_owned(), ..Config::default() };
        let good = (stamp == Stamp(None)).then(|| Arc::new(empty));
        let file = Self { path, loaded: Mutex::new(Loaded { stamp: Stamp(None), good, error: None, unsettled: None }) };
        file.refresh().await;
        file
    }

    /// Costs one `stat`. Each call, command and web request starts with it, so an edit applies to the very next one.
    pub async fn refresh(&self) {
        for _ in 0..MOST_WAITS {
            let Some(wait) = self.try_refresh() else { return };
            Box::pin(tokio::time::sleep(wait.min(SETTLES_IN / 4))).await;
        }
    }

    /// Gives the time to wait, if the file may be half written.
    fn try_refresh(&self) -> Option<Duration> {
        let stamp = Stamp::of(&self.path);
        let mut loaded = self.loaded.lock();
        if loaded.stamp == stamp {
            return None;
        }
        let mut read = Config::read(&self.path);
        if Stamp::of(&self.path) != stamp {
            return Some(Duration::ZERO);
        }
        let older = loaded.good.clone();
        let may_be_partial = older.as_ref().is_some_and(|older| !read.as_ref().is_ok_and(|it| it.has_keys_of(older)));
        if may_be_partial && let Some(wait) = loaded.time_to_settle(stamp) {
            return Some(wait);
        }
        if stamp.is_of_empty_file() && older.is_some_and(|older| older.restricts_every_call()) {
            let problem = "is empty, so its last limits still hold; to lift them, remove it or write a comment in it";
            read = Err(Kind::Config.because(format!("{} {problem}", self.path.display())));
        }
        loaded.stamp = stamp;
        loaded.unsettled = None;
        loaded.error = read.map(|config| loaded.good = Some(Arc::new(config))).err();
        None
    }

    pub fn current(&self) -> Result<Arc<Config>> {
        let loaded = self.loaded.lock();
        match &loaded.error {
            Some(error) => Err(error.clone()),
            None => loaded.good.clone().ok_or_else(|| Kind::Config.because("config.toml keeps changing; call again")),
        }
    }

    /// For `[defaults]`: a typo in a profile must not stop plain calls, and must not lift a
    /// restriction either. So the last good version stands in, and with none the error does.
    pub fn last_good(&self) -> Result<Arc<Config>> {
        let good = self.loaded.lock().good.clone();
        good.map_or_else(|| self.current(), Ok)
    }
}

impl Loaded {
    fn time_to_settle(&mut self, stamp: Stamp) -> Option<Duration> {
        self.unsettled.take_if(|(seen, _)| *seen != stamp);
        let (_, first_seen) = self.unsettled.get_or_insert((stamp, Instant::now()));
        SETTLES_IN.checked_sub(first_seen.elapsed().max(stamp.age()))
    }
}
