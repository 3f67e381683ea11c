//! Proxies of each kind. Whatever they are asked for, they dial only the test's own server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use crate::support::*;

type Greeting = fn(&mut BufReader<TcpStream>) -> io::Result<String>;

/// A proxy's port, and what each client asked of it.
fn tunnel_to(server: &Server, greet: Greeting) -> (u16, mpsc::Receiver<String>) {
    let (listener, port, (note, asked)) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port, mpsc::channel());
    let own_port = listener.local_addr().unwrap().port();
    thread::spawn(move || -> io::Result<()> {
        loop {
            let mut client = BufReader::new(listener.accept()?.0);
            note.send(greet(&mut client)?).unwrap();
            let mut server = TcpStream::connect(("127.0.0.1", port))?;
            let (mut from, mut to) = (server.try_clone()?, client.get_ref().try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || io::copy(&mut client, &mut server));
        }
    });
    (own_port, asked)
}

fn connect(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let (line, headers) = read_head(client)?;
    client.get_mut().write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
    let account = headers.into_iter().find(|(name, _)| name == "proxy-authorization").unwrap_or_default().1;
    Ok(format!("{line} {account}"))
}

fn take<const COUNT: usize>(client: &mut impl Read) -> io::Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    client.read_exact(&mut bytes).map(|()| bytes)
}

/// RFC 1928, with the password of RFC 1929 and a target given by name.
fn socks5(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let counted = |client: &mut BufReader<TcpStream>| {
        let [length] = take(client)?;
        io::read_to_string(client.take(length.into()))
    };
    assert_eq!((take(client)?, counted(client)?.contains('\x02')), ([5], true));
    client.get_mut().write_all(&[5, 2])?;
    let (_, user, password) = (take::<1>(client)?, counted(client)?, counted(client)?);
    client.get_mut().write_all(&[1, 0])?;
    assert_eq!(take(client)?, [5, 1, 0, 3]);
    let (name, port) = (counted(client)?, u16::from_be_bytes(take(client)?));
    client.get_mut().write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("{user}:{password}@{name}:{port}"))
}

fn socks4a(client: &mut BufReader<TcpStream>) -> io::Result<String> {
    let ([4, 1, high, low, 0, 0, 0, _], mut name) = (take(client)?, Vec::new()) else { panic!("not SOCKS4a") };
    client.skip_until(0)?;
    client.read_until(0, &mut name)?;
    client.get_mut().write_all(&[0, 90, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("{}:{}", String::from_utf8_lossy(&name).trim_end_matches('\0'), u16::from_be_bytes([high, low])))
}

#[test]
fn a_private_proxy_is_used_but_the_target_is_still_judged() {
    let (home, proxy, local) = (Home::guarded(), Server::plain(), Server::plain());
    let address = proxy.url("").replace("//", "//u:p@");
    // An excepted name is never looked up, so even a broken proxy setting reaches no other host.
    let mut agent = home.agent_with(&[
        ("http_proxy", &address),
        ("HTTP_ALLOW_HOSTS", &format!("site.invalid,127.0.0.1:{}", local.port)),
    ]);
    agent.get("http://site.invalid/page".into()).ok();
    assert_eq!(
        (proxy.last().line().as_str(), proxy.last().header("proxy-authorization")),
        ("GET http://site.invalid/page", Some("Basic dTpw"))
    );
    agent.get("http://db.internal/".into()).fails("blocked", "db.internal:80");
    agent.get(local.url("/")).ok();
    assert_eq!((proxy.requests().len(), local.requests().len()), (1, 1));
}

#[test]
fn a_tunnel_carries_tls_and_keeps_the_proxys_password_from_the_server() {
    let (home, authority) = (Home::guarded().with("HTTP_ALLOW_HOSTS", "site.invalid"), Authority::new());
    home.write("ca.pem", authority.0.pem());
    let kinds: [(_, Greeting, _); 3] = [
        ("http", connect, "CONNECT site.invalid:443 HTTP/1.1 Basic dTpwQA=="),
        ("socks5h", socks5, "u:p@@site.invalid:443"),
        ("socks4a", socks4a, "site.invalid:443"),
    ];
    for (scheme, greet, expected) in kinds {
        let server = authority.server(2200, false);
        let (port, asked) = tunnel_to(&server, greet);
        let proxy = format!("{scheme}://u:p%40@127.0.0.1:{port}");
        let mut agent = home.agent_with(&[("ALL_PROXY", &proxy), ("SSL_CERT_FILE", "ca.pem")]);
        assert_eq!(agent.get("https://site.invalid/page#part".into()).ok()["body"], "ok");
        assert_eq!(asked.try_recv().unwrap(), expected);
        assert_eq!((server.lines(), server.last().header("proxy-authorization")), (vec!["GET /page".into()], None));
    }
}

#[test]
fn a_proxy_that_speaks_tls_is_verified() {
    let (home, authority) = (Home::guarded().with("HTTP_ALLOW_HOSTS", "site.invalid"), Authority::new());
    home.write("ca.pem", authority.0.pem());
    home.write("other.pem", Authority::new().0.pem());
    let proxy = authority.server(2200, false);
    let get =
        |roots, url: &str| home.agent_with(&[("ALL_PROXY", &proxy.url("")), ("SSL_CERT_FILE", roots)]).get(url.into());
    get("ca.pem", "http://site.invalid/page").ok();
    for url in ["http://site.invalid/", "https://site.invalid/"] {
        get("other.pem", url).fails("tls", "");
    }
    assert_eq!(proxy.lines(), ["GET http://site.invalid/page"]);
}

#[test]
fn a_refused_tunnel_says_why_and_is_no_unknown_outcome() {
    let (home, proxy) = (Home::guarded().with("HTTP_ALLOW_HOSTS", "site.invalid"), Server::new(|_| Reply::status(407)));
    let post = json!({ "action": "post", "url": "https://site.invalid/", "body": "once" });
    home.agent_with(&[("HTTPS_PROXY", &proxy.url(""))]).call(post).fails("connect", "proxy authorization required");
    assert_eq!(proxy.lines(), ["CONNECT site.invalid:443"]);
}
