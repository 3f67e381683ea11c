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
