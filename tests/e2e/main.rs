//! End-to-end tests: the real binary, real sockets and real SQLite, against servers on loopback.

mod arguments;
mod bodies;
mod cli;
mod curl;
mod download;
mod filters;
mod guard;
mod install;
mod jobs;
mod leaks;
#[cfg(unix)]
mod lifecycle;
mod oauth;
mod pages;
mod profiles;
mod protocol;
mod proxies;
mod recipes;
mod redirects;
mod relay;
mod retry;
mod sessions;
#[cfg(target_os = "linux")]
mod slim;
mod storage;
mod support;
mod tls;
#[cfg(target_os = "linux")]
mod upgrade;
mod uploads;
mod web;
