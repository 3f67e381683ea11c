//! What curl reads, we read; and what hosts and desktops set is allowed for.

use std::io::{Read, Write};
use std::net::TcpListener;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair, date_time_ymd};

use crate::bodies::gzip;
use crate::support::*;

#[test]
fn a_body_with_a_ragged_end_is_read_with_a_warning() {
    let whole = gzip(b"the text");
    let home = Home::new();
    let mut agent = home.agent();
    for bytes in [whole[..whole.len() - 8].to_vec(), [&whole[..], b"\n<!-- served in 3 ms -->\n"].concat()] {
        let server = Server::new(move |_| Reply::text(&*bytes).header("content-encoding", "gzip"));
        assert_eq!(agent.get(server.url("/")).warns("cut short")["body"], "the text");
    }
}

#[test]
fn a_transfer_coding_is_undone_or_refused_but_never_left_in() {
    let home = Home::new();
    let mut agent = home.agent();
    let mut get = |coding: &'static str, body: Vec<u8>| {
        let chunked = [format!("{:x}\r\n", body.len()).as_bytes(), &body, b"\r\n0\r\n\r\n"].concat();
        let reply = move |_: &Request| {
            Reply::text(&*chunked).header("transfer-encoding", coding).stated_length(None).then_close()
        };
        agent.get(Server::new(reply).url("/"))
    };
    assert_eq!(get("gzip, chunked", gzip(b"text")).body(), "text");
    get("chunked, identity", b"text".into()).fails("protocol", "Transfer-Encoding");

    assert_eq!(agent.get(Server::new(|_| Reply::redirect(302, "")).url("/")).ok()["status"], 302);
}

#[test]
fn tls_that_closes_unannounced_gives_a_body_but_no_file() {
    let (home, authority) = (Home::new().with("SSL_CERT_FILE", "ca.pem"), Authority::new());
    home.write("ca.pem", authority.0.pem());
    let reply = |_: &Request| Reply::text("abc").header("X Served By", "q").stated_length(None).then_close();
    let server = Server::start(Some(authority.server_config(2200, false)), reply);
    let mut agent = home.agent();
    assert_eq!(agent.get(server.url("/")).warns("cut short")["body"], "abc");
    let download = json!({ "action": "download", "url": server.url("/"), "output_path": "x" });
    agent.call(download.clone()).fails("protocol", "sha256");
    agent
        .ok(merged(&download, json!({ "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" })));
}

#[test]
fn a_refusal_that_comes_during_an_upload_is_the_result() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            socket.read_exact(&mut vec![0; 1 << 20]).unwrap();
            socket.write_all(b"HTTP/1.1 413 Too Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
            // As nginx does, it lingers. `tests/interop` has one that does not.
            std::thread::spawn(move || std::io::copy(&mut socket, &mut std::io::sink()));
        }
    });
    let home = Home::new();
    home.write("files/big", vec![b'x'; 20 << 20]);
    let mut agent = home.agent();
    for _ in 0..10 {
        assert_eq!(agent.call(json!({ "action": "post", "url": url, "body_file": "big" }))["status"], 413);
    }
}

/// As `openssl req -x509` makes it: an authority that is its own server.
fn self_signed(home: &Home, names: &[&str], last_year: i32) -> Server {
    let mut params = CertificateParams::new(names.iter().map(|name| name.to_string()).collect::<Vec<_>>()).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "127.0.0.1");
    params.not_after = date_time_ymd(last_year, 1, 1);
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    home.write("own.pem", certificate.pem());
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    Server::start(Some(config.unwrap()), |_| Reply::text("ok"))
}

#[test]
fn a_self_signed_certificate_works_for_its_own_names_and_dates() {
    let home = Home::new();
    let mut agent = home.agent_with(&[("SSL_CERT_FILE", "own.pem")]);
    let first = self_signed(&home, &["127.0.0.1"], 2200);
    agent.get(first.url("/")).ok();
    agent.get(self_signed(&home, &[], 2200).url("/")).ok();
    agent.get(first.url("/")).fails("tls", "self-signed");
    agent.get(self_signed(&home, &["other.example"], 2200).url("/")).fails("tls", "other.example");
    agent.get(self_signed(&home, &["127.0.0.1"], 2001).url("/")).fails("tls", "expired");
}

#[test]
#[cfg(unix)]
fn other_programs_variables_name_authorities_even_those_installed_later() {
    let (home, authority) = (Home::new(), Authority::new());
    let server = authority.server(2200, false);
    home.write("certs/other.pem", Authority::new().0.pem());
    let mut by_folder = home.agent_with(&[("SSL_CERT_DIR", "missing:certs")]);
    by_folder.get(server.url("/")).fails("tls", "");
    home.write("certs/ca.pem", authority.0.pem());
    by_folder.get(server.url("/")).ok();
    for variable in ["NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE"] {
        home.agent_with(&[(variable, "certs/ca.pem")]).get(server.url("/")).ok();
    }
    home.agent().get(server.url("/")).fails("tls", "");
}

#[test]
fn a_bad_proxy_fails_only_the_calls_that_need_it() {
    let (home, proxy) = (Home::new(), Server::plain());
    let mut agent = home.agent_with(&[("all_proxy", "gopher://x"), ("http_proxy", &proxy.url("")), ("no_proxy", "")]);
    agent.ok(json!({ "action": "session_list" }));
    agent.get("http://site.invalid/".into()).ok();
    agent.get("https://site.invalid/".into()).fails("config", "ALL_PROXY");
}

#[test]
fn gnomes_socks_is_read_as_curl_reads_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = Home::new();
    let mut agent = home.agent_with(&[("all_proxy", &format!("socks://{}/", listener.local_addr().unwrap()))]);
    agent.begin_call(json!({ "url": "http://192.0.2.1/" }));
    let mut greeting = [0; 8];
    listener.accept().unwrap().0.read_exact(&mut greeting).unwrap();
    assert_eq!(greeting, [4, 1, 0, 80, 192, 0, 2, 1]);
}

#[test]
fn requests_are_spelt_as_servers_expect() {
    let (home, server) = (Home::new(), Server::plain());
    home.write("files/a b.txt", "text");
    let mut agent = home.agent();
    agent.ok(json!({ "url": server.url("/"), "query": { "q": "a b+c" }, "wait_for_previous": true }));
    assert_eq!(server.last().target, "/?q=a%20b%2Bc");
    agent.ok(json!({ "curl": format!("curl \"{}\" ^\r\n  -H \"x-a: 1\" ^\r\n  --data-raw \"^{{\\\"a\\\":1^}}\"", server.url("/")) }));
    assert_eq!((server.last().header("x-a"), server.last().text()), (Some("1"), "{\"a\":1}".into()));
    agent.ok(json!({ "curl": format!("curl {} -F 'm={{}};type=application/json'", server.url("/")) }));
    assert!(server.last().text().contains("name=\"m\"\r\nContent-Type: application/json\r\n\r\n{}\r\n"));
    agent.ok(json!({ "curl": format!("curl -T 'a b.txt' {}", server.url("/dir/")) }));
    assert_eq!(server.last().line(), "PUT /dir/a%20b.txt");
}

#[test]
fn header_names_go_out_in_title_case_over_http1() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = Home::new();
    let mut agent = home.agent();
    agent.begin_call(
        json!({ "url": format!("http://{}/", listener.local_addr().unwrap()), "headers": { "x-api-key": "1" } }),
    );
    let lines = std::io::BufRead::lines(std::io::BufReader::new(listener.accept().unwrap().0));
    assert!(lines.map(Result::unwrap).take_while(|line| !line.is_empty()).any(|line| line == "X-Api-Key: 1"));
}

#[test]
fn http1_is_used_where_it_is_asked_for_or_needed() {
    let (home, authority) = (Home::new().with("SSL_CERT_FILE", "ca.pem"), Authority::new());
    home.write("ca.pem", authority.0.pem());
    // It would choose HTTP/2, and can speak only HTTP/1.1.
    let mut config = authority.server_config(2200, false);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let server = Server::start(Some(config), |request| Reply::text(request.header("host").unwrap_or_default()));
    let mut agent = home.agent();
    agent.ok(json!({ "curl": format!("curl --http1.1 {}", server.url("/")) }));
    assert_eq!(
        agent.call(json!({ "url": server.url("/"), "headers": { "host": "site.example" } })).body(),
        "site.example"
    );
}

#[test]
#[cfg(unix)]
fn a_secrets_command_runs_in_its_callers_desktop_session() {
    let (home, server) = (Home::new(), Server::plain());
    let command = "['printenv', 'DBUS_SESSION_BUS_ADDRESS']";
    home.configure(format!("[profile.p]\nbase_url = '{}'\nbearer = {{ command = {command} }}", server.url("/")));
    let _starts_the_daemon = home.agent_with(&[("DBUS_SESSION_BUS_ADDRESS", "")]);
    home.agent_with(&[("DBUS_SESSION_BUS_ADDRESS", "unix:path=/bus")]).ok(json!({ "profile": "p" }));
    assert_eq!(server.last().header("authorization"), Some("Bearer unix:path=/bus"));
}

also_over_http2! {
    a_body_with_a_ragged_end_is_read_with_a_warning,
}
