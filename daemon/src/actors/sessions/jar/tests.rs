use proptest::prelude::*;

use super::{Jar, MOST_BYTES, MOST_PER_DOMAIN, date};
use crate::fuzz::seeded;

const NOW: i64 = 1_800_000_000_000;

fn jar(from: &str, headers: &[&str]) -> Jar {
    let mut jar = Jar::default();
    for header in headers {
        jar.receive(&from.parse().unwrap(), header.as_bytes(), NOW);
    }
    jar
}

fn sent(jar: &mut Jar, to: &str) -> String {
    jar.header_for(&to.parse().unwrap(), NOW).map(|header| header.to_str().unwrap().to_owned()).unwrap_or_default()
}

#[test]
fn longer_paths_come_first_then_older_cookies() {
    let mut jar = jar("https://a.example/x/y", &["z=1; Path=/", "a=1; Path=/", "deep=1", "z=2; Path=/"]);
    assert_eq!(sent(&mut jar, "https://a.example/x/z"), "deep=1; z=2; a=1");
    assert_eq!(sent(&mut jar, "https://a.example/xy"), "z=2; a=1");
}

#[test]
fn a_domain_is_shared_only_below_a_public_suffix() {
    let headers = ["own=1", "shared=1; Domain=.Shop.co.uk", "wide=1; Domain=co.uk", "foreign=1; Domain=other.co.uk"];
    let mut jar = jar("https://www.shop.co.uk/", &headers);
    assert_eq!(sent(&mut jar, "https://www.shop.co.uk/"), "own=1; shared=1");
    assert_eq!(sent(&mut jar, "https://a.www.shop.co.uk/"), "shared=1");
    assert_eq!(sent(&mut jar, "https://other.co.uk/"), "");
}

#[test]
fn secure_cookies_need_https_and_max_age_beats_expires() {
    let headers = [
        "s=1; SECURE",
        "kept=1; Max-Age=99999999999999999999; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
        "gone=1; Max-Age=-1",
    ];
    let mut jar = jar("https://a.example/", &headers);
    assert_eq!(sent(&mut jar, "http://a.example/"), "kept=1");
    assert_eq!(sent(&mut jar, "https://a.example/"), "s=1; kept=1");
}

#[test]
fn reads_every_date_spelling() {
    let spellings = [
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
        "6 november 1994 8:49:37",
        "1994 Nov 6th 08:49:37Z",
    ];
    for spelling in spellings {
        assert_eq!(date::parse(spelling), Some(784_111_777_000), "{spelling}");
    }
    for wrong in ["30 Feb 2030 00:00:00", "6 Nov 1994", "6 Nov 1994 24:00:00", "6 Nov 1500 00:00:00", ""] {
        assert_eq!(date::parse(wrong), None, "{wrong}");
    }
}

#[test]
fn a_flood_stays_bounded_and_spares_another_sites_login() {
    let mut jar = jar("https://bank.example/", &["login=1"]);
    for number in 0..2000 {
        let from = format!("https://h{}.flood.example/", number % 3).parse().unwrap();
        jar.receive(&from, format!("c{number}={}", "x".repeat(4000)).as_bytes(), NOW);
    }
    assert!(jar.bytes <= MOST_BYTES && jar.domains.values().all(|held| held.len() <= MOST_PER_DOMAIN));
    assert_eq!(sent(&mut jar, "https://bank.example/"), "login=1");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn an_http_date_reads_as_its_moment(seconds in 0u64..253_402_300_799) {
        let text = httpdate::fmt_http_date(std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds));
        prop_assert_eq!(date::parse(&text), Some(seconds as i64 * 1000));
    }

    #[test]
    fn no_header_sets_a_cookie_for_another_site(attributes in "(; ?(Domain|Path|Expires|Max-Age|\\PC{0,4})=(\\.?(b\\.)?example|/|\\PC{0,9})){0,4}") {
        prop_assert_eq!(sent(&mut jar("https://a.example/", &[&format!("n=v{attributes}")]), "https://b.example/"), "");
    }
}
