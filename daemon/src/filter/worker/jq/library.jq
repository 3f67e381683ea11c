# A definition may use those above it, and the builtins in builtins/.

def error(message): message | error;
def select(condition): if condition then . else empty end;
def map(change): [.[] | change];
def map_values(change): .[] |= change;
def debug: .;
def debug(message): .;
def stderr: .;
def halt_error: error;
def halt_error(status): error;
def have_decnum: true;
def have_literal_numbers: true;

# Kinds
def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(_is_container);
def scalars: select(_is_container | not);
def isfinite: type == "number" and (isinfinite | not);
def finites: select(isfinite);
def normals: select(isnormal);

# Generators
def _counted($count): if $count < 0 then error("a count of outputs cannot be negative") end;
def limit($count; outputs): _counted($count) | _limit($count; outputs);
def skip($count; outputs): _counted($count) | _skip($count; outputs);
def nth($count; outputs): first(skip($count; outputs));
def _number: if type != "number" then error("range needs numbers, not \(type)") end;
def range($from; $to; $step): select($step != 0) | _range($from; $to; $step);
def range($from; $to): _range($from | _number; $to | _number; 1);
def range($to): range(0; $to);
def repeat(outputs): def again: outputs, again; again;
def recurse(children): def descend: ., (children | descend); descend;
def recurse(children; condition): recurse(children | select(condition));
def recurse: ..;
def while(condition; next): def again: select(condition) | ., (next | again); again;
def until(condition; next): def again: if condition | not then next | again end; again;
def isempty(outputs): first((outputs | false), true);
def any(outputs; condition): isempty(outputs | select(condition)) | not;
def all(outputs; condition): isempty(outputs | select(condition | not));
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def any: any(.);
def all: all(.);

# Paths
def setpath(path; value): value as $value | _setpath(path; $value);
def del(places): delpaths([path(places)]);
def paths: _skip(1; path(..));
def paths(condition): path(.[]? | .. | select(condition));
def leaf_paths: paths(scalars);
def pick(places): . as $whole | reduce path(places) as $path (null; _setpath($path; $whole | getpath($path)));
def walk(change):
  def visit: if type == "array" then map(visit) elif type == "object" then map_values(visit) end | change;
  visit;
def tostream:
  def events($path):
    if _is_container and length > 0
    then keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + $keys[-1:]]
    else [$path, .] end;
  events([]);
def fromstream(events):
  foreach events as $event ([null, false];
    (if .[1] then null else .[0] end)
    | ($event[0] | length) as $depth
    | if $event | length == 2 then [_setpath($event[0]; $event[1]), $depth == 0] else [., $depth == 1] end;
    select(.[1]) | .[0]);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

# Arrays and objects
def first: .[0];
def last: .[-1];
def nth($index): .[$index];
def add: add(.[]);
def in(container): . as $key | container | has($key);
def inside(container): . as $part | container | contains($part);
def index($part): indices($part) | .[0];
def rindex($part): indices($part) | .[-1:][0];
def flatten: flatten(infinite);
def sort_by(key): _sort_by(map([key]));
def group_by(key): _group_by(map([key]));
def unique_by(key): group_by(key) | map(.[0]);
def min_by(key): _min_by(map([key]));
def max_by(key): _max_by(map([key]));
def sort: _sort_by(.);
def unique: _group_by(.) | map(.[0]);
def min: _min_by(.);
def max: _max_by(.);
def transpose: . as $rows | [range(map(length) | max // 0) as $column | $rows | map(.[$column])];
def combinations: if length == 0 then [] else .[0][] as $head | .[1:] | [$head] + combinations end;
def combinations(count): . as $items | [range(count) | $items] | combinations;
def with_entries(change): to_entries | map(change) | from_entries;
def IN(candidates): any(candidates == .; .);
def IN(items; candidates): any(items == candidates; .);
def INDEX(items; key): reduce items as $item ({}; .[$item | key | tostring] = $item);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; items; key): items | [., $index[key]];
def JOIN($index; items; key; combine): JOIN($index; items; key) | combine;
def JOIN($index; key): [JOIN($index; .[]; key)];

# Text
def trimstr($end): ltrimstr($end) | rtrimstr($end);
def _with_flags($pattern): if $pattern | type == "array" then $pattern else [$pattern] end;
def test(pattern; flags): flags as $flags | _test(pattern; $flags);
def test($pattern): _with_flags($pattern) as [$pattern, $flags] | _test($pattern; $flags);
def match(pattern; flags): flags as $flags | _matches(pattern; $flags)[];
def match($pattern): _with_flags($pattern) as [$pattern, $flags] | match($pattern; $flags);
def capture(pattern; flags): flags as $flags | _captures(pattern; $flags)[];
def capture($pattern): _with_flags($pattern) as [$pattern, $flags] | capture($pattern; $flags);
def scan($pattern; $flags): _scan($pattern; "g" + $flags)[];
def scan($pattern): scan($pattern; null);
def split($pattern; $flags): _split($pattern; "g" + $flags);
def splits($pattern; $flags): split($pattern; $flags)[];
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement): sub($pattern; replacement; null);
def gsub($pattern; replacement; flags): sub($pattern; replacement; flags + "g");
def gsub($pattern; replacement): sub($pattern; replacement; "g");
def @text: tostring;
def @json: tojson;
def format($name):
  if $name == "text" then @text elif $name == "json" then @json elif $name == "csv" then @csv
  elif $name == "tsv" then @tsv elif $name == "html" then @html elif $name == "uri" then @uri
  elif $name == "urid" then @urid elif $name == "sh" then @sh elif $name == "base64" then @base64
  elif $name == "base64d" then @base64d else error("there is no format \($name)") end;

# Dates
def todateiso8601: strftime("%Y-%m-%dT%H:%M:%SZ");
def fromdateiso8601: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def todate: todateiso8601;
def fromdate: fromdateiso8601;

# Mathematics
def _calculate($name; x; y): y as $y | _binary($name; x; $y);
def atan2(y; x): _calculate("atan2"; y; x);
def copysign(x; y): _calculate("copysign"; x; y);
def fdim(x; y): _calculate("fdim"; x; y);
def fmax(x; y): _calculate("fmax"; x; y);
def fmin(x; y): _calculate("fmin"; x; y);
def fmod(x; y): _calculate("fmod"; x; y);
def hypot(x; y): _calculate("hypot"; x; y);
def ldexp(x; y): _calculate("ldexp"; x; y);
def nextafter(x; y): _calculate("nextafter"; x; y);
def pow(x; y): _calculate("pow"; x; y);
def remainder(x; y): _calculate("remainder"; x; y);
def drem(x; y): remainder(x; y);
def nexttoward(x; y): nextafter(x; y);
def scalb(x; y): ldexp(x; y);
def scalbln(x; y): ldexp(x; y);
def fma(x; y; z): x * y + z;
def gamma: lgamma;
def nearbyint: rint;
def significand: frexp[0] * 2;
