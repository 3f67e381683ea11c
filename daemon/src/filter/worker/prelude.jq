# What jq has, models write, and jaq leaves to its command line.
def IN(source): any(source == .; .);
def IN(items; source): any(items == source; .);
def INDEX(items; key): reduce items as $item ({}; .[$item | key | tostring] = $item);
def INDEX(key): INDEX(.[]; key);
def leaf_paths: paths(scalars);
def @csv: map(if type == "string" then "\"" + (split("\"") | join("\"\"")) + "\"" elif . == null then "" else tojson end) | join(",");
def @tsv:
  def escape($raw; $escaped): split($raw) | join($escaped);
  map(if type == "string" then escape("\\"; "\\\\") | escape("\t"; "\\t") | escape("\n"; "\\n") | escape("\r"; "\\r")
      elif . == null then "" else tojson end) | join("\t");
def tostream: path(def leaves_first: (.[]? | leaves_first), .; leaves_first) as $path | getpath($path)
  | reduce path(.[]?) as $last ([$path, .]; [$path + $last]);

# Where jaq would silently answer otherwise than jq.
def from_entries:
  def entry_key: .key // .name // .Key // .Name // .k // .K | tostring;
  def entry_value: if has("value") then .value elif has("Value") then .Value else .v end;
  reduce .[] as $entry ({}; .[$entry | entry_key] = ($entry | entry_value));
def with_entries(change): to_entries | map(change) | from_entries;
def jaq_join($separator): join($separator);
def join($separator): [.[] | if . == null then "" end] | jaq_join($separator);
def jaq_ltrimstr($text): ltrimstr($text);
def ltrimstr($text): if type == "string" then jaq_ltrimstr($text) end;
def jaq_rtrimstr($text): rtrimstr($text);
def rtrimstr($text): if type == "string" then jaq_rtrimstr($text) end;
