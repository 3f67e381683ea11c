//! The curl options that we understand, for a pasted command and for our own command line alike.

use clap::{Arg, ArgAction, ArgMatches};

/// Long name, letter, the value's name (none for a switch), and help (none to hide it).
#[rustfmt::skip]
const OPTIONS: &[(&str, Option<char>, &str, &str)] = &[
    ("header", Some('H'), "LINE", "Add a header, as 'Name: value'"),
    ("data", Some('d'), "DATA", "Send form data; @FILE reads a file, @- standard input"),
    ("data-binary", None, "DATA", "Like --data, but a file is sent byte for byte"),
    ("data-raw", None, "DATA", "Like --data, but @ is just a character"),
    ("data-urlencode", None, "NAME=TEXT", "Like --data, and encode the text"),
    ("data-ascii", None, "DATA", ""),
    ("json", None, "DATA", "Send JSON; @FILE reads a file"),
    ("form", Some('F'), "NAME=VALUE", "Send a multipart field; NAME=@FILE sends a file"),
    ("form-string", None, "NAME=TEXT", "Like --form, but @ is just a character"),
    ("upload-file", Some('T'), "FILE", "Send a file as the body"),
    ("get", Some('G'), "", "Put the data in the query"),
    ("url-query", None, "NAME=TEXT", "Add to the query"),
    ("request", Some('X'), "METHOD", "Use this method"),
    ("head", Some('I'), "", "Send HEAD and show the headers"),
    ("url", None, "URL", ""),
    ("user", Some('u'), "USER:PASSWORD", "Basic auth"),
    ("oauth2-bearer", None, "TOKEN", "Bearer auth"),
    ("user-agent", Some('A'), "TEXT", "Set User-Agent"),
    ("referer", Some('e'), "URL", "Set Referer"),
    ("cookie", Some('b'), "NAME=VALUE", "Send cookies"),
    ("range", Some('r'), "FROM-TO", "Ask for these bytes"),
    ("location", Some('L'), "", "Follow redirects"),
    ("max-redirs", None, "COUNT", "Follow at most this many"),
    ("max-time", Some('m'), "SECONDS", "Limit each hop's time"),
    ("retry", None, "COUNT", "Retry a passing failure"),
    ("compressed", None, "", "Ask for a compressed body, and decode it"),
    ("http1.1", None, "", "Do not use HTTP/2"),
    ("http2", None, "", ""),
    ("insecure", Some('k'), "", "Do not verify the server's certificate"),
    ("output", Some('o'), "FILE", "Write the body to a file"),
    ("include", Some('i'), "", "Show the response's headers before its body"),
    ("fail", Some('f'), "", "On status 400 and up, show no body and exit 22"),
    ("fail-with-body", None, "", "On status 400 and up, show the body and exit 22"),
    ("silent", Some('s'), "", "Show no progress"),
    ("verbose", Some('v'), "", "Show the response's headers on standard error"),
    // These change nothing here.
    ("show-error", Some('S'), "", ""),
    ("no-buffer", Some('N'), "", ""),
    ("globoff", Some('g'), "", ""),
    ("progress-bar", Some('#'), "", ""),
    ("no-progress-meter", None, "", ""),
    ("connect-timeout", None, "SECONDS", ""),
    ("basic", None, "", ""),
    
];

pub fn options() -> impl Iterator<Item = Arg> {
    OPTIONS.iter().map(|&(long, short, value, help)| {
        let option = Arg::new(long).long(long).short(short).help(help).hide(help.is_empty()).action(ArgAction::Append);
        match value {
            "" => option.num_args(0).default_missing_value(""),
            name => option.value_name(name).allow_hyphen_values(true),
        }
    })
}

/// Each option's long name and value, in the order that they were written.
pub fn options_given(matches: &ArgMatches) -> Vec<(String, String)> {
    let uses = |&(long, ..): &(&'static str, _, _, _)| {
        let values = matches.get_many::<String>(long).into_iter().flatten();
        matches.indices_of(long).into_iter().flatten().zip(values).map(move |(index, value)| (index, long, value))
    };
    let mut given: Vec<_> = OPTIONS.iter().flat_map(uses).collect();
    given.sort_unstable();
    given.into_iter().map(|(_, long, value)| (long.to_owned(), value.clone())).collect()
}
