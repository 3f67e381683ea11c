//! End-to-end tests: the real binary, real sockets and real SQLite, against servers on loopback.

mod apis;
mod approvals;
mod arguments;
mod bodies;
#[cfg(unix)]
mod both_ways;
mod brief;
mod cli;
mod connect;
#[cfg(unix)]
mod connect_login;
mod curl;
mod data_formats;
mod download;
mod errands;
mod expiry;
mod fairness;
mod filters;
mod guard;
mod history;
mod http2;
mod install;
mod jobs;
mod jq;
mod leaks;
#[cfg(unix)]
mod lifecycle;
mod logins;
mod markdown;
#[cfg(windows)]
mod named_pipe;
mod oauth;
mod odd_servers;
mod pages;
mod pdf;
mod profiles;
mod protocol;
mod providers;
mod proxies;
mod reading;
mod recipes;
mod redirects;
mod relay;
mod retry;
mod sessions;
mod slices;
#[cfg(target_os = "linux")]
mod slim;
mod storage;
mod submit;
mod support;
mod tls;
#[cfg(target_os = "linux")]
mod upgrade;
mod uploads;
mod web;
mod websocket;
