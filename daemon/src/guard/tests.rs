//! The guard is pure, so these tests connect nowhere even if it is broken.

use std::net::Ipv4Addr;

use proptest::prelude::*;

use super::{Guard, HostList};
use crate::fuzz::seeded;

fn refusal(guard: &Guard, url: &str) -> Option<String> {
    guard.admit(&url.parse().unwrap(), false).err().map(|error| error.message)
}

#[test]
fn refuses_every_range_that_is_not_public_in_any_spelling() {
    let cases = [
        ("127.0.0.1", "loopback"),
        ("2130706433", "loopback"),
        ("0x7f.1", "loopback"),
        ("0177.0.0.1", "loopback"),
        ("[::1]", "loopback"),
        ("0.0.0.0", "unspecified"),
        ("[::]", "unspecified"),
        ("10.2.3.4", "private"),
        ("172.31.255.255", "private"),
        ("192.168.0.1", "private"),
        ("169.254.1.1", "link-local"),
        ("[fe80::1]", "link-local"),
        ("100.64.0.1", "shared"),
        ("198.19.0.1", "benchmarking"),
        ("224.0.0.1", "multicast"),
        ("[ff02::1]", "multicast"),
        ("255.255.255.255", "reserved"),
        ("[::10.0.0.1]", "reserved"),
        ("[fec0::1]", "reserved"),
        ("[2001::1]", "reserved"),
        ("[64:ff9b:1::1]", "reserved"),
        ("[fd00::1]", "unique-local"),
        ("localhost", "this machine"),
        ("LOCALHOST.", "this machine"),
        ("app.localhost", "this machine"),
        ("db.corp.internal", "this machine"),
    ];
    for (host, reason) in cases {
        let message = refusal(&Guard::default(), &format!("http://{host}/")).unwrap_or_default();
        assert!(message.contains(reason) && message.contains(":80 to HTTP_ALLOW_HOSTS"), "{host}: {message}");
    }
}

#[test]
fn admits_public_hosts() {
    for host in ["93.184.216.34", "172.32.0.1", "100.128.0.1", "[2606:4700::1]", "notlocalhost", "internal.example"] {
        assert_eq!(refusal(&Guard::default(), &format!("https://{host}/")), None, "{host}");
    }
}

#[test]
fn exceptions_open_only_what_they_name() {
    let guard =
        Guard { allow: " LocalHost:3000, *.corp.internal ,10.1.0.0/16,[::1]:81".parse().unwrap(), ..Guard::default() };
    for url in ["http://localhost:3000/", "http://a.b.corp.internal/", "http://10.1.9.9:5/", "http://[::1]:81/"] {
        assert_eq!(refusal(&guard, url), None, "{url}");
    }
    for url in ["http://localhost:3001/", "http://xcorp.internal/", "http://10.2.0.1/", "http://[::1]/"] {
        assert!(refusal(&guard, url).is_some(), "{url}");
    }
}

#[test]
fn only_hosts_binds_even_a_trusted_profile() {
    let guard =
        Guard { allow_private: true, only: Some("api.example,10.1.0.0/16".parse().unwrap()), ..Guard::default() };
    let admit = |url: &str| guard.admit(&url.parse().unwrap(), true);
    assert!(admit("https://api.example/").unwrap().allows_everything());
    assert!(admit("http://10.2.0.1/").unwrap_err().message.contains("HTTP_ONLY_HOSTS"));
    let by_address = admit("https://other.example/").unwrap();
    assert!(
        by_address.check("10.1.0.1".parse().unwrap()).is_ok()
            && by_address.check("93.184.216.34".parse().unwrap()).is_err()
    );
}

#[test]
fn a_bad_list_names_its_entry() {
    for entry in ["http://a.example", "a.example:port", "*", "10.0.0.0/33", "a.*.example"] {
        assert!(format!("ok.example,{entry}").parse::<HostList>().unwrap_err().contains(entry));
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn an_embedded_address_is_judged_as_its_ipv4(first in prop::sample::select(vec![8u8, 10, 100, 127, 169, 172, 198, 230]), rest: [u8; 3]) {
        let address = Ipv4Addr::new(first, rest[0], rest[1], rest[2]);
        let groups = format!("{:x}:{:x}", address.to_bits() >> 16, address.to_bits() & 0xffff);
        let is_refused = |host: String| refusal(&Guard::default(), &format!("http://{host}/")).is_some();
        for embedded in [format!("[::ffff:{groups}]"), format!("[64:ff9b::{groups}]"), format!("[2002:{groups}::1]")] {
            prop_assert_eq!(is_refused(embedded), is_refused(address.to_string()));
        }
    }
}
