//! Which of the user's rules a request falls under.

use crate::config::{Config, Rule, Rules, readings};
use crate::error::Result;
use crate::fetch::Request;
use crate::profile::{ToolCall, called_tool};

/// Some frameworks route by these in place of the request's own path.
const PATH_OVERRIDES: [&str; 2] = ["x-original-url", "x-rewrite-url"];

/// The rules that bind one request, and all that a server might take it for.
pub struct RuledRequest<'a> {
    /// Each with the places that its patterns are matched against.
    rules: Vec<(&'a Rules, Vec<String>)>,
    pub methods: Vec<String>,
    pub tool: Option<ToolCall>,
}

/// Those of the request's profile, and those for every call.
pub fn rules_for<'a>(config: &'a Config, request: &Request) -> [Option<&'a Rules>; 2] {
    let profile = request.rules.as_ref().and_then(|rules| config.profiles.get(&rules.profile));
    [profile.map(|profile| &**profile.rules()), Some(config.rules())].map(|rules| rules.filter(|it| !it.is_empty()))
}

impl<'a> RuledRequest<'a> {
    /// `None` if no rule binds it.
    pub fn of(request: &Request, config: &'a Config) -> Result<Option<Self>> {
        let [of_profile, of_all] = rules_for(config, request);
        if of_profile.is_none() && of_all.is_none() {
            return Ok(None);
        }
        let overrides = request.headers_read_as(&PATH_OVERRIDES);
        let overrides = overrides.filter_map(|value| request.url.join(value.to_str().ok()?).ok());
        let paths: Vec<_> = overrides.chain([request.url.clone()]).flat_map(|url| readings(url.path())).collect();
        let mut rules = Vec::new();
        rules.extend(of_profile.map(|it| (it, below_base(request, &paths))));
        rules.extend(of_all.map(|it| (it, with_hosts(request, &paths))));
        let has_tool_rule = |rules: Option<&Rules>| rules.is_some_and(|rules| rules.all().any(Rule::is_for_tools));
        let tool = match (has_tool_rule(of_profile), has_tool_rule(of_all)) {
            (false, false) => None,
            (of_profile, _) => called_tool(request, of_profile || is_for_mcp_server(request, config))?,
        };
        Ok(Some(Self { rules, methods: request.methods(), tool }))
    }

    pub fn denied_by(&self) -> Option<&'a Rule> {
        self.first_match(|rules| &rules.deny)
    }

    pub fn to_confirm_by(&self) -> Option<&'a Rule> {
        self.first_match(|rules| &rules.confirm)
    }

    /// The call of a tool that the whole request amounts to.
    pub fn only_tool(&self) -> Option<&ToolCall> {
        self.tool.as_ref().filter(|tool| tool.is_whole_body)
    }

    pub fn is_write(&self) -> bool {
        !self.methods.iter().all(crate::fetch::only_reads)
    }

    fn first_match(&self, pick: fn(&Rules) -> &Vec<Rule>) -> Option<&'a Rule> {
        let matches = |rule: &Rule, places: &[String]| {
            let has_method = self.methods.iter().any(|method| rule.covers_method(method));
            (has_method && places.iter().any(|place| rule.covers_path(place)))
                || self.tool.as_ref().is_some_and(|tool| rule.covers_tool(&tool.name))
        };
        self.rules.iter().find_map(|(rules, places)| pick(rules).iter().find(|rule| matches(rule, places)))
    }
}

fn is_for_mcp_server(request: &Request, config: &Config) -> bool {
    let is_mcp = |name: &String| {
        crate::config::is_url_in_place_of_name(name) || config.profiles.get(name).is_some_and(|it| it.is_mcp_server())
    };
    request.rules.as_ref().is_some_and(|rules| is_mcp(&rules.profile))
}

/// A path that does not lie below the base, however that is read, counts whole.
fn below_base(request: &Request, paths: &[String]) -> Vec<String> {
    let bases = request.rules.as_ref().map(|rules| readings(rules.base_url.path())).unwrap_or_default();
    let below = |path: &String| {
        let rests = bases.iter().filter_map(|base| path.strip_prefix(base.as_str()));
        let rests: Vec<_> = rests.filter(|rest| rest.is_empty() || rest.starts_with('/')).map(str::to_owned).collect();
        if rests.is_empty() { vec![path.clone()] } else { rests }
    };
    paths.iter().flat_map(below).collect()
}

fn with_hosts(request: &Request, paths: &[String]) -> Vec<String> {
    let url = &request.url;
    let claimed = request.headers_read_as(&["host", "x-forwarded-host"]);
    let claimed = claimed.filter_map(|host| format!("{}://{}", url.scheme(), host.to_str().ok()?.trim()).parse().ok());
    let mut hosts = Vec::new();
    for url in claimed.chain([url.clone()]) {
        let host = match crate::guard::literal_address(&url).map(|address| address.to_canonical()) {
            Some(std::net::IpAddr::V4(address)) => address.to_string(),
            _ => url.host_str().unwrap_or_default().trim_end_matches('.').to_owned(),
        };
        hosts.extend([format!("{host}:{}", url.port_or_known_default().unwrap_or_default()), host]);
    }
    hosts.iter().flat_map(|host| paths.iter().map(move |path| format!("/{host}{path}"))).collect()
}
